-- Finding the watches that need a turn. A watch is stirred when a price that it has not tried is within its reach, or
-- when what it waits for, a close or a feed that lags, is no longer missing.
--
-- As in crossings.sql, one probe answers for all the watches out of reach, and each query is ordered by the key of
-- its index, with sorting off. An account of null stands for all accounts.

create or replace function earmark_paper.has_watches()
returns boolean language plpgsql stable set enable_sort = off as $$
begin
    perform from earmark_paper.watches as w order by w.account_id, w.order_id limit 1;
    return found;
end;
$$;

create or replace function earmark_paper.watched_symbols(account text)
returns table (symbol text, since timestamptz) language plpgsql stable
set enable_sort = off set enable_incremental_sort = off as $$
declare
    previous text collate "C" := '';
begin
    -- Each with a time before which none of its watches needs a price. A jump in the index for each symbol.
    loop
        if account is null then
            select w.symbol, '-infinity'::timestamptz into symbol, since
            from earmark_paper.watches as w
            where w.reach is not null and w.failed_at is null and w.symbol > previous
            order by w.symbol, w.side, w.reach desc
            limit 1;
        else
            select w.symbol, w.tried_through into symbol, since
            from earmark_paper.watches as w
            where w.reach is not null and w.failed_at is null and w.symbol > previous
                and w.account_id = any(array[account collate "C"])  -- planner: "=" would drop it from the order
            order by w.account_id, w.symbol, w.tried_through
            limit 1;
        end if;
        exit when not found;
        previous := symbol;
        return next;
    end loop;
end;
$$;

create or replace function earmark_paper.spans_of(changes earmark_paper.changes[])
returns table (symbol text, since timestamptz) language plpgsql stable as $$
begin
    -- The symbols of these changes, each with the time from which its prices are news to the watches.
    if cardinality(changes) = earmark_paper.most_changes()
        or exists (select from unnest(changes) as c where c.symbol is null)
    then
        return query select * from earmark_paper.watched_symbols(null);
    else
        return query
        select c.symbol collate "default", min(c.since) from unnest(changes) as c
        where c.since is not null
        group by c.symbol;
    end if;
end;
$$;

create or replace function earmark_paper.changes_to_watch(clock timestamptz)
returns table (symbol text, since timestamptz) language plpgsql stable set enable_sort = off as $$
begin
    return query
    select * from earmark_paper.spans_of(array(
        select c from earmark_paper.changes as c
        where c.due_at <= clock
        order by c.due_at
        limit earmark_paper.most_changes()
    ));
end;
$$;

create or replace function earmark_paper.best_watch(symbol text, side text, account text)
returns numeric language plpgsql stable set enable_sort = off set enable_incremental_sort = off as $$
#variable_conflict use_variable
begin
    -- The longest reach on this side, or null.
    if account is null then
        return (
            select w.reach from earmark_paper.watches as w
            where w.reach is not null and w.failed_at is null
                and w.symbol = symbol collate "C" and w.side = side collate "C"
            order by w.reach desc
            limit 1
        );
    end if;
    return (
        select w.reach from earmark_paper.watches as w
        where w.reach is not null and w.failed_at is null
            and w.symbol = symbol collate "C" and w.side = side collate "C"
            and w.account_id = any(array[account collate "C"])  -- planner: "=" would drop it from the order
        order by w.account_id, w.reach desc
        limit 1
    );
end;
$$;

create or replace function earmark_paper.extremes(symbol text, since timestamptz, account text, clock timestamptz)
returns table (side text, reach numeric, last_at timestamptz) language plpgsql stable as $$
#variable_conflict use_variable
declare
    best numeric;
begin
    -- For each side on which a price of this span is within a watch's reach: the least reach that is enough, and the
    -- time of the last such price.
    foreach side in array array['buy', 'sell'] loop
        best := earmark_paper.best_watch(symbol, side, account);
        continue when best is null;
        select min(earmark_paper.reach(side, p.price)), max(p.as_of) into reach, last_at
        from (
            select l.as_of, l.price from earmark_private.live_prices as l
            where l.symbol = symbol collate "C" and l.as_of between since and clock
            union all
            select c.as_of, c.price from earmark_private.closes as c
            where c.symbol = symbol collate "C" and c.as_of between since and clock
        ) as p
        where case when earmark_paper.reach(side, p.price) <= best
            then earmark_private.is_in_session((select (earmark_private.instrument_of(symbol)).calendar), p.as_of)
        end;
        if reach is not null then
            return next;
        end if;
    end loop;
end;
$$;

create or replace function earmark_paper.waits_that_are_over(symbol text, clock timestamptz)
returns setof timestamptz language plpgsql stable set enable_sort = off as $$
#variable_conflict use_variable
declare
    awaited timestamptz := '-infinity'::timestamptz;
begin
    -- The closes that watches wait for, and that are no longer missing. A jump in the index for each close.
    loop
        select w.awaited_close into awaited
        from earmark_paper.watches as w
        where w.symbol = symbol collate "C" and w.awaited_close > awaited and w.failed_at is null
        order by w.awaited_close
        limit 1;
        exit when not found;
        if not earmark_paper.is_missing(symbol, awaited, clock) then
            return next awaited;
        end if;
    end loop;
end;
$$;

create or replace function earmark_paper.stirred(symbol text, since timestamptz, account text, clock timestamptz)
returns table (account_id text, order_id text, at timestamptz) language sql stable as $$
    -- The watches that this span has stirred, each with the time from which it needs the prices. Read these lazily:
    -- they can be many.
    select (near.watch).account_id, (near.watch).order_id, reached.at
    from earmark_paper.extremes(symbol, since, account, clock) as x
    cross join lateral (
        (
            select w as watch from earmark_paper.watches as w
            where account is null and w.reach >= x.reach and w.failed_at is null and w.tried_through < x.last_at
                and w.symbol = stirred.symbol collate "C" and w.side = x.side collate "C"
            order by w.reach desc, w.account_id, w.order_id
        )
        union all
        (
            select w from earmark_paper.watches as w
            where account is not null and w.reach >= x.reach and w.failed_at is null and w.tried_through < x.last_at
                and w.symbol = stirred.symbol collate "C" and w.side = x.side collate "C"
                and w.account_id = any(array[account collate "C"])  -- planner: "=" would drop it from the order
            order by w.account_id, w.reach desc, w.order_id
        )
    ) as near
    cross join earmark_paper.first_price(near.watch, clock) as reached
    where reached.at is not null
    union all
    select waiting.account_id, waiting.order_id, waiting.tried_through
    from earmark_paper.waits_that_are_over(symbol, clock) as wait (closes_at)
    cross join lateral (
        select w.account_id, w.order_id, w.tried_through from earmark_paper.watches as w
        where w.symbol = stirred.symbol collate "C" and w.awaited_close = wait.closes_at and w.failed_at is null
            and (account is null or w.account_id = account collate "C")
        order by w.account_id, w.order_id
    ) as waiting;
$$;

create or replace function earmark_paper.first_time_to_look_at(symbol text, since timestamptz, clock timestamptz)
returns timestamptz language plpgsql stable set enable_sort = off set enable_incremental_sort = off as $$
declare
    backlog constant integer := 50;
begin
    -- From when the next pass must still look at this span, or null if it has stirred nothing.
    return (
        select case when count(*) = backlog then since else min(s.at) end
        from (select * from earmark_paper.stirred(symbol, since, null, clock) limit backlog) as s
    );
end;
$$;

create or replace function earmark_paper.waking_watches(account text, paused text[])
returns setof earmark_paper.watches language sql stable as $$
    -- Those that have a time for their next turn, soonest first. Read these lazily.
    (
        select * from earmark_paper.watches as w
        where account is null and w.wake_at is not null and w.failed_at is null
            and (w.venue <> all(paused) or w.passes_pause)
        order by w.wake_at, w.account_id, w.order_id
    )
    union all
    (
        select * from earmark_paper.watches as w
        where account is not null and w.wake_at is not null and w.failed_at is null
            and (w.venue <> all(paused) or w.passes_pause)
            and w.account_id = any(array[account collate "C"])  -- planner: "=" would drop it from the order
        order by w.account_id, w.wake_at, w.order_id
    );
$$;

create or replace function earmark_paper.stirred_watches(account text, clock timestamptz)
returns setof earmark_paper.turn language sql stable as $$
    select s.account_id, s.order_id
    from (
        select * from earmark_paper.changes_to_watch(clock) where account is null
        union all
        select * from earmark_paper.watched_symbols(account) where account is not null
    ) as span
    cross join lateral (select * from earmark_paper.stirred(span.symbol, span.since, account, clock) offset 0) as s;
$$;

create or replace function earmark_paper.due_watches(account text, clock timestamptz, paused text[])
returns setof earmark_paper.turn language sql stable as $$
    -- A pause keeps no stop from triggering, so it does not count for those that are stirred.
    select * from earmark_paper.stirred_watches(account, clock)
    union all
    select w.account_id, w.order_id from earmark_paper.waking_watches(account, paused) as w where w.wake_at <= clock;
$$;

create or replace function earmark_paper.next_watch_due_at(account text, clock timestamptz, paused text[])
returns timestamptz language plpgsql stable set enable_sort = off set enable_incremental_sort = off as $$
begin
    return least(
        (select w.wake_at from earmark_paper.waking_watches(account, paused) as w limit 1),
        (select clock from earmark_paper.stirred_watches(account, clock) limit 1)
    );
end;
$$;
