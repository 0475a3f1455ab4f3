-- Storing prices. views/prices.sql says which of them counts.

create or replace function earmark_private.clock_is_frozen()
returns boolean language plpgsql stable as $$
begin
    return (select c.clock is not null from earmark_private.config as c where c.only_row);
end;
$$;

create or replace function earmark_private.store_live_price(quote earmark_private.prices)
returns void language plpgsql as $$
begin
    insert into earmark_private.prices as p
    select quote.*
    on conflict on constraint prices_pkey do update
    set
        price = excluded.price, as_of = excluded.as_of, previous_close = excluded.previous_close,
        valid_until = excluded.valid_until, changed_by = excluded.changed_by
    where p.as_of <= excluded.as_of;

    if not found then
        -- A newer live price keeps this one out, unless it is after the clock, as when the clock was set back. The
        -- clock is read anew, or a price that another session has just stored would seem to be after it.
        delete from earmark_private.prices as p
        where p.symbol = quote.symbol and p.kind = 'live' and p.as_of > earmark.clock();
        if not found then
            return;
        end if;
        insert into earmark_private.prices select quote.*;
    end if;
    perform earmark_paper.note_change(quote.symbol, due_at => quote.as_of);
end;
$$;

create or replace function earmark_private.store_closes(closes earmark_private.closes[])
returns void language plpgsql as $$
begin
    -- Each symbol's row is locked even if it is newer and stays, so the writers of a symbol's closes take turns.
    insert into earmark_private.prices as p (symbol, kind, as_of, price, previous_close, valid_until, changed_by)
    select distinct on (c.symbol)
        c.symbol, 'end_of_day', c.as_of, c.price, c.previous_close, c.valid_until, pg_current_xact_id()
    from unnest(closes) as c
    order by c.symbol asc, c.as_of desc
    on conflict on constraint prices_pkey do update
    set
        price = excluded.price, as_of = excluded.as_of, previous_close = excluded.previous_close,
        valid_until = excluded.valid_until, changed_by = excluded.changed_by
    where p.as_of <= excluded.as_of;

    insert into earmark_private.closes (symbol, as_of, price, previous_close, valid_until, changed_by)
    select c.symbol, c.as_of, c.price, c.previous_close, c.valid_until, pg_current_xact_id()
    from unnest(closes) as c
    on conflict on constraint closes_pkey do update
    set
        price = excluded.price, previous_close = excluded.previous_close, valid_until = excluded.valid_until,
        changed_by = excluded.changed_by;

    perform earmark_paper.note_change(c.symbol, due_at => min(c.as_of)) from unnest(closes) as c group by c.symbol;
end;
$$;

create or replace function earmark_private.close_at(symbol text, at timestamptz)
returns earmark_private.prices language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
    quote earmark_private.prices;
begin
    -- The newest close that is not after `at`, or nulls.
    select c.symbol, 'end_of_day', c.as_of, c.price, c.previous_close, c.valid_until, c.changed_by
    into quote.symbol, quote.kind, quote.as_of, quote.price, quote.previous_close, quote.valid_until, quote.changed_by
    from earmark_private.closes as c
    where c.symbol = symbol collate "C" and c.as_of <= at
    order by c.as_of desc
    limit 1;
    return quote;
end;
$$;

-- The price views call it.
grant execute on function earmark_private.close_at to earmark_reader;

create or replace function earmark_private.note_clock_set_back()
returns void language plpgsql as $$
declare
    clock timestamptz := earmark.clock();
begin
    -- Any symbol may have another price now, and the prices after the clock will each count again in their time.
    perform earmark_paper.note_change(symbol => null);
    perform earmark_paper.note_change(ahead.symbol, due_at => ahead.as_of)
    from (
        select p.symbol, p.as_of from earmark_private.prices as p where p.as_of > clock
        union
        select c.symbol, c.as_of from earmark_private.closes as c where c.as_of > clock
    ) as ahead;
end;
$$;
