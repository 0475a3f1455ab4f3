-- The symbols that a pass must look at.
--
-- A price can reach an order only after a price has changed or an order has come to rest. Whoever does either adds a
-- row to `changes` in the same transaction. A pass deletes only rows that it can see, and so it can see what they
-- stand for. If a price and an order commit at the same moment, whichever pass sees the later row sees both.

create or replace function earmark_paper.note_change(
    symbol text, due_at timestamptz default '-infinity', since timestamptz default null,
    noted_at timestamptz default null
)
returns void language plpgsql as $$
#variable_conflict use_variable
begin
    -- A null symbol stands for all, and for all their prices. This only inserts, so it waits for nobody.
    insert into earmark_paper.changes (symbol, due_at, since, noted_at)
    values (symbol, due_at, case when symbol is null then '-infinity' else since end, noted_at);
end;
$$;

create or replace function earmark_paper.most_changes()
returns integer language sql immutable as $$
    -- How many one pass reads. More pile up only while nothing sweeps.
    select 100000;
$$;

create or replace function earmark_paper.changed_symbols(clock timestamptz)
returns text[] language plpgsql stable set enable_sort = off as $$
declare
    symbols text[] := array(
        select c.symbol from earmark_paper.changes as c
        where c.due_at <= clock
        order by c.due_at
        limit earmark_paper.most_changes()
    );
begin
    -- A symbol comes once for each of its changes.
    if array_position(symbols, null) is not null or cardinality(symbols) = earmark_paper.most_changes() then
        return symbols || earmark_paper.resting_symbols(null);
    end if;
    return symbols;
end;
$$;

create or replace function earmark_paper.clock_at_start()
returns timestamptz language sql stable as $$
    -- What the clock read when this transaction began, unless it is frozen. At REPEATABLE READ a pass cannot see an
    -- order that has come to rest since then, so it must leave the changes that have come due since.
    select case when c.clock between now() and clock_timestamp() then now() else c.clock end
    from earmark.clock() as c (clock);
$$;

create or replace function earmark_paper.is_time_to_clear()
returns boolean language plpgsql stable as $$
declare
    clock timestamptz := earmark_paper.clock_at_start();
begin
    -- A few changes are cheaper to look at again than to delete, so a quiet venue writes nothing. That does not hold
    -- for the watches, which would look through more prices each time.
    return cardinality(earmark_paper.changed_symbols(clock)) > 16
        or earmark_paper.has_watches() and exists (select from earmark_paper.changes_to_watch(clock));
end;
$$;

create or replace function earmark_paper.has_orders_in(symbol text)
returns boolean language sql stable as $$
    select earmark_paper.rests_within_reach(symbol, 'buy', '-Infinity', null, '{}')
        or earmark_paper.rests_within_reach(symbol, 'sell', '-Infinity', null, '{}')
        or coalesce(earmark_paper.best_watch(symbol, 'buy', null), earmark_paper.best_watch(symbol, 'sell', null))
            is not null;
$$;

create or replace function earmark_paper.note_closes_ahead(symbols text[], clock timestamptz)
returns void language plpgsql as $$
begin
    -- Years of closes may be ahead of a frozen clock. Only a symbol's next is listed, and only while it has orders.
    perform earmark_paper.note_change(ahead.symbol, due_at => ahead.as_of, since => ahead.as_of, noted_at => clock)
    from (
        select s.symbol collate "C", n.as_of
        from unnest(symbols) as s (symbol)
        cross join earmark_private.next_close_at(s.symbol, clock) as n (as_of)
        where n.as_of is not null and earmark_paper.has_orders_in(s.symbol)
        except
        select c.symbol, c.since from earmark_paper.changes as c where c.due_at > clock
    ) as ahead;
end;
$$;

create or replace function earmark_paper.clear_changes()
returns void language plpgsql set enable_sort = off as $$
declare
    cleared earmark_paper.changes[];
    symbols text[];
    clock timestamptz;
begin
    if not earmark_paper.is_time_to_clear() then
        return;
    end if;

    -- The clock is read in this statement, so it is as new as the rows, even if it has just been set back.
    with deleted as (
        delete from earmark_paper.changes as c
        where c.ctid = any(array(
            select due.ctid from earmark_paper.changes as due
            where due.due_at <= (select earmark_paper.clock_at_start())
            order by due.due_at
            limit earmark_paper.most_changes()
            for update skip locked
        ))
        returning c as change
    )

    select array(select d.change from deleted as d) into cleared;
    clock := earmark.clock();
    symbols := array(select distinct c.symbol from unnest(cleared) as c);
    if array_position(symbols, null) is not null then
        symbols := array_remove(symbols, null) || earmark_paper.resting_symbols(null)
            || array(select w.symbol from earmark_paper.watched_symbols(null) as w);
    end if;

    -- A symbol stays on the list for as long as a price reaches an order, say one whose account is locked.
    perform earmark_paper.note_change(x.symbol, x.due_at)
    from earmark_paper.crossings(symbols, null, clock, paused => '{}') as x;
    if earmark_paper.has_watches() then
        perform earmark_paper.note_change(w.symbol, since => needed.since, noted_at => clock)
        from earmark_paper.spans_of(cleared) as w
        cross join earmark_paper.first_time_to_look_at(w.symbol, w.since, clock) as needed (since)
        where needed.since is not null;
    end if;
    perform earmark_paper.note_closes_ahead(symbols, clock);
    perform earmark_paper.prune_live_prices(symbols, clock);
end;
$$;
