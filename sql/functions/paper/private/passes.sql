-- Choosing the orders that get a turn in a pass. With nothing to do and no news, none of this locks or writes.

create or replace function earmark_paper.due_in_venue(clock timestamptz, paused text[])
returns setof earmark_paper.turn language sql stable as $$
    -- The orders whose time has come, then those that a price can fill. Read these lazily: they can be many.
    (
        select b.account_id, b.order_id from earmark_paper.book as b
        where b.wake_at <= clock and b.failed_at is null and (b.venue <> all(paused) or b.passes_pause)
        order by b.wake_at, b.account_id, b.order_id
    )
    union all
    select crossed.account_id, crossed.order_id
    from earmark_paper.crossings(earmark_paper.changed_symbols(clock), null, clock, paused) as x
    cross join lateral (
        select b.account_id, b.order_id from earmark_paper.book as b
        where b.state = 'open' and b.failed_at is null and (b.wake_at <= clock) is not true
            and b.symbol = x.symbol and b.side = x.side and b.reach >= x.reach and b.venue <> all(x.closed)
        order by b.reach desc, b.account_id, b.order_id
    ) as crossed
    where x.due_at <= clock;
$$;

create or replace function earmark_paper.due_in_account(account text, clock timestamptz, paused text[])
returns setof earmark_paper.turn language sql stable as $$
    -- As due_in_venue. Planner: with "=" in place of any(), account_id would drop out of the order, and the venue's
    -- index could serve.
    (
        select b.account_id, b.order_id from earmark_paper.book as b
        where b.account_id = any(array[account collate "C"]) and b.wake_at <= clock and b.failed_at is null
            and (b.venue <> all(paused) or b.passes_pause)
        order by b.account_id, b.wake_at, b.order_id
    )
    union all
    select crossed.account_id, crossed.order_id
    from earmark_paper.crossings(earmark_paper.resting_symbols(account), account, clock, paused) as x
    cross join lateral (
        select b.account_id, b.order_id from earmark_paper.book as b
        where b.account_id = any(array[account collate "C"]) and b.state = 'open' and b.failed_at is null
            and (b.wake_at <= clock) is not true and b.symbol = x.symbol and b.side = x.side and b.reach >= x.reach
            and b.venue <> all(x.closed)
        order by b.account_id, b.reach desc, b.order_id
    ) as crossed
    where x.due_at <= clock;
$$;

create or replace function earmark_paper.failed_turns(account text, paused text[])
returns setof earmark_paper.turn language sql stable as $$
    -- Of one account, or of the venue if that is null. The longest untried come first.
    select f.account_id, f.order_id from earmark_paper.failures as f
    where (account is null or f.account_id = account collate "C") and (f.venue <> all(paused) or f.passes_pause)
    order by f.failed_at, f.account_id, f.order_id;
$$;

create or replace function earmark_paper.choose_turns(
    max_count integer, account_id text, retry boolean, clock timestamptz
)
returns earmark_paper.turn[] language plpgsql set enable_sort = off set enable_incremental_sort = off as $$
#variable_conflict use_variable
declare
    paused text[] := earmark_paper.paused_venues();
begin
    -- Locks the accounts of the orders that it returns, passing over those that are locked. With `retry`, orders
    -- whose turn has failed fill what room is left.
    return array(
        select due.turn
        from (
            select w as turn from earmark_paper.due_watches(account_id, clock, paused) as w
            where (select earmark_paper.has_watches())
            union all
            select v from earmark_paper.due_in_venue(clock, paused) as v where account_id is null
            union all
            select a from earmark_paper.due_in_account(account_id, clock, paused) as a where account_id is not null
            union all
            select f from earmark_paper.failed_turns(account_id, paused) as f where retry
            offset 0  -- planner: lock only the accounts of the rows that are read
        ) as due
        where exists (select from earmark.lock_accounts(array[(due.turn).account_id], wait => false))
        limit max_count
    );
end;
$$;

create or replace function earmark_paper.begin_pass(max_count integer, account_id text, retry boolean)
returns earmark_paper.turn[] language plpgsql as $$
begin
    if account_id is null then
        perform earmark_paper.clear_changes();
    end if;
    perform earmark_paper.collect_mail(max_count, account_id);
    return earmark_paper.choose_turns(max_count, account_id, retry, earmark.clock());
end;
$$;
