create or replace function earmark.nodes()
returns setof earmark.node language sql stable security definer set search_path = pg_catalog, pg_temp as $$
    select null::integer, null::text where false;
$$;

comment on function earmark.nodes is
'On a router, each node and its address. No rows on a node or a single installation.';
grant execute on function earmark.nodes to earmark_reader, earmark_feed, earmark_worker;
