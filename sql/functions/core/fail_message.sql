create or replace function earmark.fail_message(message_id uuid, error text)
returns boolean language sql set search_path = pg_catalog, pg_temp as $$
    -- Runs as its caller: see private/entry_points.sql.
    select earmark_private.postpone_as_caller(message_id, null, coalesce(error, 'no reason given'));
$$;

comment on function earmark.fail_message is
'Gives up a claimed message''s lease after a transient error: it comes again after the backoff. '
'False if it has been answered or withdrawn.';
grant execute on function earmark.fail_message to earmark_venue, earmark_worker;
