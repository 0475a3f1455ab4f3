-- The release's number is written here alone: the Python package takes its own from this line.
create or replace function earmark.version()
returns text
language sql immutable parallel safe
return '0.2.0';

create or replace function earmark.schema_version()
returns integer
language sql stable
security definer set search_path = pg_catalog, pg_temp
as $$
    select coalesce(max(m.number), 0) from earmark_private.migrations as m;
$$;

comment on function earmark.version is 'The release of Earmark whose functions are installed.';

comment on function earmark.schema_version is
'The number of the last migration applied. Clients check it, so that code never runs ahead of its tables.';

-- Every other role has one of these.
grant execute on function earmark.version to earmark_reader, earmark_feed, earmark_worker;
grant execute on function earmark.schema_version to earmark_reader, earmark_feed, earmark_worker;
