create or replace function earmark.extend_lease(message_id uuid, lease interval)
returns boolean language sql set search_path = pg_catalog, pg_temp as $$
    -- Runs as its caller: see private/entry_points.sql.
    select earmark_private.postpone_as_caller(message_id, lease, null);
$$;

comment on function earmark.extend_lease is
'Keeps a claimed message from being delivered again for at least this long from now. '
'False if it has been answered or withdrawn, or is an amendment that a cancel has overtaken and whose lease is over.';
grant execute on function earmark.extend_lease to earmark_venue, earmark_worker;
