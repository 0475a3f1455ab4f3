-- Which resting orders a price can fill. One probe of an index answers that for a symbol's side, so the
-- orders out of reach cost nothing.
--
-- The book has two indexes for each way to find work: one for the whole venue, and one that begins with the account.
-- A plan may be made while the book is empty and all indexes look alike. So each query, here and in passes.sql and
-- next_due_at.sql, is ordered by the key of its index, with sorting off, and no other index can serve it.

create or replace function earmark_paper.first_resting_symbol(account text, after text)
returns text language plpgsql stable set enable_sort = off set enable_incremental_sort = off as $$
begin
    -- Of one account, or of the venue if that is null.
    if account is null then
        return (
            select b.symbol from earmark_paper.book as b
            where b.state = 'open' and b.failed_at is null and b.symbol > after collate "C"
            order by b.symbol
            limit 1
        );
    end if;
    return (
        select b.symbol from earmark_paper.book as b
        where b.state = 'open' and b.failed_at is null and b.symbol > after collate "C"
            and b.account_id = any(array[account collate "C"])  -- planner: "=" would drop it from the order
        order by b.account_id, b.symbol
        limit 1
    );
end;
$$;

create or replace function earmark_paper.resting_symbols(account text)
returns text[] language plpgsql stable as $$
declare
    symbols text[] := array[]::text[];
    symbol text := earmark_paper.first_resting_symbol(account, after => '');
begin
    -- A jump in the index for each symbol, however many orders rest in it.
    while symbol is not null loop
        symbols := symbols || symbol;
        symbol := earmark_paper.first_resting_symbol(account, after => symbol);
    end loop;
    return symbols;
end;
$$;

create or replace function earmark_paper.tradable_from(symbol text, as_of timestamptz, at timestamptz)
returns timestamptz language plpgsql stable as $$
declare
    calendar text := (earmark_private.instrument_of(symbol)).calendar;
begin
    -- The first time from `at` on when a last_price venue may use a price, or null if it is dated outside the sessions.
    return case
        when earmark_private.is_in_session(calendar, as_of) then earmark_private.first_time_in_session(calendar, at)
    end;
end;
$$;

create or replace function earmark_paper.venues_past_dividend(symbol text, as_of timestamptz, clock timestamptz)
returns text[] language plpgsql stable as $$
begin
    -- The venues where a buyer at this price would pay for a dividend that has gone.
    return array(
        select v.channel from earmark.paper_venues as v
        where (select c.actions_version > 0 from earmark_private.config as c where c.only_row)
            and earmark_private.is_before_dividend(symbol, as_of, clock, v.channel)
    );
end;
$$;

create or replace function earmark_paper.rests_within_reach(
    symbol text, side text, reach numeric, account text, closed text[]
)
returns boolean language plpgsql stable set enable_sort = off set enable_incremental_sort = off as $$
#variable_conflict use_variable
begin
    if account is null then
        perform from earmark_paper.book as b
        where b.state = 'open' and b.failed_at is null and b.symbol = symbol collate "C" and b.side = side collate "C"
            and b.reach >= reach and b.venue <> all(closed)
        order by b.reach desc
        limit 1;
    else
        perform from earmark_paper.book as b
        where b.state = 'open' and b.failed_at is null and b.symbol = symbol collate "C" and b.side = side collate "C"
            and b.reach >= reach and b.venue <> all(closed)
            and b.account_id = any(array[account collate "C"])  -- planner: "=" would drop it from the order
        order by b.account_id, b.reach desc
        limit 1;
    end if;
    return found;
end;
$$;

create or replace function earmark_paper.crossings(symbols text[], account text, clock timestamptz, paused text[])
returns table (symbol text, side text, reach numeric, due_at timestamptz, closed text[]) language plpgsql stable
set enable_sort = off set enable_incremental_sort = off as $$
begin
    -- The sides of these symbols on which a fresh price reaches an order, and from when. That is now, except for a
    -- price that shares its as_of with the symbol's price, and takes over when that goes stale, and except while the
    -- market is closed. `closed` has the venues that do not trade at it.
    if symbols = '{}' then
        return;
    end if;
    return query
    select x.symbol collate "default", x.side, x.reach, tradable.due_at, venues.closed
    from (
        select s.symbol, sides.side, q.kind, q.as_of, q.valid_until, earmark_paper.reach(sides.side, q.price) as reach
        from (select distinct u.symbol collate "C" as symbol from unnest(symbols) as u (symbol)) as s
        cross join lateral (
            select r.kind, r.price, r.as_of, r.valid_until from earmark.quotes as r
            where r.symbol = s.symbol and r.valid_until >= clock
            offset 0  -- planner: look each symbol up by index
        ) as q
        cross join (values ('buy'), ('sell')) as sides (side)
        where earmark_paper.rests_within_reach(
            s.symbol, sides.side, earmark_paper.reach(sides.side, q.price), account, paused
        )
        offset 0  -- planner: read earmark.prices only for these
    ) as x
    cross join lateral (
        select r.kind, r.as_of, r.valid_until from earmark.prices as r where r.symbol = x.symbol offset 0
    ) as p
    cross join earmark_paper.tradable_from(
        x.symbol, x.as_of, case when x.kind = p.kind then clock else p.valid_until + interval '1 microsecond' end
    ) as tradable (due_at)
    cross join array_cat(paused, earmark_paper.venues_past_dividend(x.symbol, x.as_of, clock)) as venues (closed)
    where x.as_of = p.as_of and tradable.due_at <= x.valid_until
        and earmark_paper.rests_within_reach(x.symbol, x.side, x.reach, account, venues.closed)
    order by x.symbol, x.side;
end;
$$;
