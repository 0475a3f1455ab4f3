create or replace function earmark.claim_messages(
    channel text, max_count integer default 100, lease interval default '10 seconds', key text default null
)
returns setof earmark.message language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
    -- Runs as its caller: see private/entry_points.sql.
    if earmark_private.is_venue_channel(channel) then
        return query select * from earmark_private.claim_as_venue(channel, max_count, lease, key);
    else
        return query select * from earmark_private.claim_as_worker(channel, max_count, lease, key);
    end if;
end;
$$;

comment on function earmark.claim_messages is
'Leases a channel''s due messages, oldest first. It passes over owners that another transaction has locked, but '
'as the first write of its transaction it queues briefly for the one whose message has waited longest. '
'Commit before you act on them. One that is not answered comes again after the lease, or after the backoff '
'if that is longer, with a higher attempt.';
grant execute on function earmark.claim_messages to earmark_venue, earmark_worker;
