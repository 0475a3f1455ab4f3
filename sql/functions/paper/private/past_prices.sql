-- A symbol's prices in time order, for the orders that must see every one: its closes, and the live prices that are
-- still kept.

create or replace function earmark_paper.first_price(w earmark_paper.watches, through timestamptz)
returns earmark_paper.event language plpgsql stable set enable_sort = off as $$
declare
    calendar text := (earmark_private.instrument_of(w.symbol)).calendar;
    live earmark_paper.event;
    closing earmark_paper.event;
begin
    -- The first price in a session that is after the watch's last try and within its reach, or nulls.
    -- On a next_price venue each as_of has one try: a close that took another price's place counts only where that
    -- one did. Planner: each CASE keeps the look at the sessions for the prices within reach.
    select l.as_of, l.price into live.at, live.price
    from earmark_private.live_prices as l
    where l.symbol = w.symbol and l.as_of > w.tried_through and l.as_of <= through and (l.is_first or not w.next_price)
        and case when earmark_paper.reach(w.side, l.price) <= w.reach
            then earmark_private.is_in_session(calendar, l.as_of)
        end
    order by l.as_of, l.ordinal
    limit 1;

    select c.as_of, c.price into closing.at, closing.price
    from earmark_private.closes as c
    where c.symbol = w.symbol and c.as_of > w.tried_through and c.as_of <= least(through, live.at)
        and case
            when w.next_price and w.ordinal <= c.first_price_through
                and earmark_paper.reach(w.side, c.first_price) > w.reach then false
            when earmark_paper.reach(w.side, c.price) <= w.reach then earmark_private.is_in_session(calendar, c.as_of)
        end
    order by c.as_of
    limit 1;
    return case when closing.at < coalesce(live.at, 'infinity') then closing else live end;
end;
$$;

create or replace function earmark_paper.missing_close(symbol text, after timestamptz, clock timestamptz)
returns timestamptz language plpgsql stable set enable_sort = off as $$
#variable_conflict use_variable
begin
    -- The first bell since `after` whose close a next_price venue is still waiting for, or null.
    return (
        select s.closes_at
        from earmark_private.sessions as s
        where s.calendar = (select i.calendar from earmark_private.instruments as i where i.symbol = symbol collate "C")
            and s.closes_at <= clock and s.closes_at > greatest(after, (
                select clock - c.end_of_day_price_max_age from earmark_private.config as c where c.only_row
            ))
            and coalesce(earmark_private.next_close_at(symbol, s.opens_at), 'infinity') > s.closes_at
        order by s.closes_at
        limit 1
    );
end;
$$;

create or replace function earmark_paper.last_time_before_bell(symbol text, at timestamptz)
returns timestamptz language plpgsql stable set enable_sort = off as $$
#variable_conflict use_variable
declare
    calendar text := (earmark_private.instrument_of(symbol)).calendar;
begin
    -- `at` while a session is in progress, or else the instant before the last bell.
    if (earmark_private.session_for(calendar, at)).opens_at <= at then
        return at;
    end if;
    return (
        select s.closes_at - interval '1 microsecond' from earmark_private.sessions as s
        where s.calendar = calendar collate "C" and s.closes_at <= at
        order by s.closes_at desc
        limit 1
    );
end;
$$;

create or replace function earmark_paper.feed_wait_ends_at(symbol text, at timestamptz, clock timestamptz)
returns timestamptz language plpgsql stable as $$
#variable_conflict use_variable
declare
    live earmark_private.prices;
    ends_at timestamptz;
begin
    -- If a live feed lags, prices from before `at` may be on their way, and known to a player. The venue waits until a
    -- later price comes, or for twice the last one's lag. Null if it need not: a feed that has long been silent says
    -- nothing, and at a bell the wait is for the close.
    select * into live from earmark_private.prices as p where p.symbol = symbol collate "C" and p.kind = 'live';
    ends_at := at + least(2 * (live.stored_at - live.as_of), interval '1 hour');
    if at is null or live.stored_at is null or live.as_of >= at or ends_at <= clock then
        return null;
    end if;
    return case
        when live.stored_at between clock - (earmark_private.context()).end_of_day_price_max_age and clock
            and (earmark_private.session_for((earmark_private.instrument_of(symbol)).calendar, at)).opens_at <= at
            then ends_at
    end;
end;
$$;

create or replace function earmark_paper.is_missing(symbol text, at timestamptz, clock timestamptz)
returns boolean language sql stable as $$
    -- Does the venue still wait for the close at this bell, or for a live feed to reach this time in a session?
    select (earmark_paper.missing_close(symbol, at - interval '1 microsecond', clock) = at) is true
        or earmark_paper.feed_wait_ends_at(symbol, at, clock) is not null;
$$;

create or replace function earmark_paper.waits_for_feed(o earmark_private.orders)
returns boolean language plpgsql stable as $$
begin
    return earmark_paper.feed_wait_ends_at(o.symbol, (
        select w.awaited_close from earmark_paper.watches as w
        where w.account_id = o.account_id and w.order_id = o.order_id
    ), earmark.clock()) is not null;
end;
$$;

create or replace function earmark_paper.lock_key(symbol text)
returns integer language sql immutable as $$
    -- Symbols share keys, so that a batch takes few locks.
    select hashtext(symbol) & 63;
$$;

create or replace function earmark_paper.keep_live_prices(symbol text)
returns void language sql as $$
    -- Until this transaction ends, no pass prunes them. Nobody takes the lock exclusively, so nobody waits for it.
    select pg_advisory_xact_lock_shared(hashtext('earmark live prices'), earmark_paper.lock_key(symbol));
$$;

create or replace function earmark_paper.live_prices_needed_from(symbol text, clock timestamptz)
returns timestamptz language plpgsql stable set enable_sort = off as $$
#variable_conflict use_variable
declare
    needed_from timestamptz;
begin
    -- The prices that reach no watch are needed all the same while an order has an event to come, which can change
    -- its terms or release another order, and while a close that may do so is missing.
    select w.tried_through into needed_from
    from earmark_paper.watches as w
    where w.symbol = symbol collate "C" and coalesce(w.event_at, w.awaited_close, w.failed_at) is not null
    order by w.tried_through
    limit 1;
    if exists (select from earmark_paper.watches as w where w.symbol = symbol collate "C" and w.next_price) then
        needed_from := least(needed_from, earmark_paper.missing_close(symbol, '-infinity', clock));
    end if;
    return needed_from;
end;
$$;

create or replace function earmark_paper.children_wait_since(symbol text)
returns timestamptz language plpgsql stable set enable_sort = off as $$
#variable_conflict use_variable
begin
    -- A stop may yet learn that its parent ended a while ago, and then needs the prices since.
    return (
        select w.tried_through from earmark_paper.watches as w
        where w.symbol = symbol collate "C" and w.reach is null and not w.next_price
        order by w.tried_through
        limit 1
    );
end;
$$;

create or replace function earmark_paper.keep_only_lows(symbol text, since timestamptz, before timestamptz)
returns void language plpgsql as $$
#variable_conflict use_variable
declare
    calendar text := (earmark_private.instrument_of(symbol)).calendar;
    lowest numeric := 'Infinity'::numeric;
    aged record;
begin
    -- A parent can rest for years. Its children are sales, so they need only the prices that are below all later
    -- ones: from any time on, the lowest is still there, and no trigger is lost.
    for aged in
        select l.ctid, l.as_of, l.price, l.is_low from earmark_private.live_prices as l
        where l.symbol = symbol collate "C" and l.as_of >= since and l.as_of < before
        order by l.as_of desc, l.ordinal desc
        for update skip locked
    loop
        if aged.price < lowest and (aged.is_low or earmark_private.is_in_session(calendar, aged.as_of)) then
            lowest := aged.price;
            continue when aged.is_low;
            update earmark_private.live_prices as l set is_low = true where l.ctid = aged.ctid;
        else
            delete from earmark_private.live_prices as l where l.ctid = aged.ctid;
        end if;
    end loop;
end;
$$;

create or replace function earmark_paper.prune_live_prices(symbols text[], clock timestamptz)
returns void language plpgsql as $$
declare
    has_watches boolean;
    kept_keys oid[];
    kept record;
    day_ago timestamptz := clock - interval '24 hours';
    -- An order reads the clock a moment before it calls keep_live_prices. And above READ COMMITTED this pass cannot
    -- see one that has committed since it began.
    recent timestamptz := case
        when current_setting('transaction_isolation') in ('repeatable read', 'serializable')
            then clock - interval '1 hour'
        when not earmark_private.clock_is_frozen() then clock - interval '1 minute'
        else 'infinity'
    end;
begin
    -- The locks are read first: whoever has let go of one by now has committed what the next statements see.
    kept_keys := array(
        select l.objid from pg_catalog.pg_locks as l
        where l.locktype = 'advisory' and l.classid = hashtext('earmark live prices')::oid
            and l.pid is distinct from pg_backend_pid()
            and l.database = (select d.oid from pg_catalog.pg_database as d where d.datname = current_database())
    );
    has_watches := earmark_paper.has_watches();

    -- One statement, so that it deletes no price whose change it cannot see.
    for kept in
        with unseen as (
            -- Planner: by its index, because a burst of changes leaves the table large and nearly empty.
            select c.symbol, min(c.since) as since
            from (select symbol, since from earmark_paper.changes order by due_at offset 0) as c
            group by c.symbol
        ),

        spans as materialized (
            select
                s.symbol,
                least(
                    recent, u.since, (select a.since from unseen as a where a.symbol is null),
                    case when has_watches then earmark_paper.live_prices_needed_from(s.symbol, clock) end
                ) as tried_before,
                case when has_watches then earmark_paper.children_wait_since(s.symbol) end as children_since
            from unnest(symbols) as s (symbol)
            left join unseen as u on u.symbol = s.symbol collate "C"
            where earmark_paper.lock_key(s.symbol)::oid <> all(kept_keys)
        ),

        deleted as (
            delete from earmark_private.live_prices as l
            where l.ctid = any(array(
                select tried.ctid
                from spans as s
                cross join lateral (
                    select old.ctid from earmark_private.live_prices as old
                    where old.symbol = s.symbol collate "C" and old.as_of < least(s.tried_before, s.children_since)
                    for update skip locked
                ) as tried
            ))
        )

        select * from spans as s where s.children_since < day_ago
    loop
        perform earmark_paper.keep_only_lows(kept.symbol, kept.children_since, least(kept.tried_before, day_ago));
    end loop;
end;
$$;
