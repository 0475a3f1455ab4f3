create or replace function earmark_paper.due_accounts(clock timestamptz)
returns setof text language sql stable as $$
    -- The accounts that begin_pass would try to lock for a turn, with repeats, failing orders last. The sweep reads
    -- this lazily, to find a busy account to queue for.
    select due.account_id
    from earmark_paper.paused_venues() as venues (paused)
    cross join lateral (
        select w.account_id from earmark_paper.due_watches(null, clock, venues.paused) as w
        where (select earmark_paper.has_watches())
        union all
        select v.account_id from earmark_paper.due_in_venue(clock, venues.paused) as v
        union all
        select f.account_id from earmark_paper.failed_turns(null, venues.paused) as f
    ) as due;
$$;

create or replace function earmark_paper.first_to_deliver(clock timestamptz)
returns earmark_private.owner language plpgsql as $$
begin
    -- The owner of the oldest message that a paper venue could claim, or null.
    return (
        select head.owner
        from earmark_paper.venues_with_mail(null) as v
        cross join lateral (select earmark_private.first_to_deliver(clock, v.channel, null) as owner offset 0) as head
        where v.deliver_at <= clock and head.owner is not null
        order by v.deliver_at
        limit 1
    );
end;
$$;
