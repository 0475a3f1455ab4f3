create or replace function earmark_private.node_among(key text, node_count integer)
returns integer language sql immutable parallel safe as $$
    -- The remainder by which PARTITION BY HASH files the key, so that a router's views find it too. The first constant
    -- is the server's seed, and the second is the low bits of what it adds. node_count is a power of two.
    select (
        ((pg_catalog.hashtextextended(key collate "C", 8816678312871386365) & 65535) + 43235) & (node_count - 1)
    )::integer;
$$;

create or replace function earmark.node_of(key text)
returns integer language sql stable security definer set search_path = pg_catalog, pg_temp as $$
    select earmark_private.node_among(node_of.key, coalesce(c.node_count, 1))
    from earmark_private.config as c
    where c.only_row;
$$;

comment on function earmark.node_of is
'The number of the node that has this account_id, or the sagas of this business_id. 0 on a single installation.';
grant execute on function earmark.node_of to earmark_reader, earmark_feed, earmark_worker;
