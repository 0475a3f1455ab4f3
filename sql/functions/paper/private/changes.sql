-- The symbols that a pass must look at.
--
-- A price can reach an order only after a price has changed or an order has come to rest. Whoever does either adds a
-- row to `changes` in the same transaction. A pass deletes only rows that it can see, and so it can see what they
-- stand for. If a price and an order commit at the same moment, whichever pass sees the later row sees both.

create or replace function earmark_paper.note_change(symbol text, due_at timestamptz default '-infinity')
returns void language plpgsql as $$
#variable_conflict use_variable
begin
    -- A null symbol stands for all. This only inserts, so it waits for nobody.
    insert into earmark_paper.changes (symbol, due_at) values (symbol, due_at);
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

create or replace function earmark_paper.clear_changes()
returns void language plpgsql set enable_sort = off as $$
declare
    symbols text[];
begin
    -- A few are cheaper to look at again than to delete, so a quiet venue writes nothing.
    if cardinality(earmark_paper.changed_symbols(earmark_paper.clock_at_start())) <= 16 then
        return;
    end if;

    -- The clock is read in this statement, so it is as new as the rows, even if it has just been set back.
    with cleared as (
        delete from earmark_paper.changes as c
        where c.ctid = any(array(
            select due.ctid from earmark_paper.changes as due
            where due.due_at <= (select earmark_paper.clock_at_start())
            order by due.due_at
            limit earmark_paper.most_changes()
            for update skip locked
        ))
        returning c.symbol
    )

    select array(select distinct d.symbol from cleared as d) into symbols;
    if array_position(symbols, null) is not null then
        symbols := earmark_paper.resting_symbols(null);
    end if;

    -- A symbol stays on the list for as long as its price reaches an order, say one whose account is locked.
    perform earmark_paper.note_change(x.symbol, x.due_at)
    from earmark_paper.crossings(symbols, null, earmark.clock()) as x;
end;
$$;
