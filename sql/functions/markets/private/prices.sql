-- Dating and storing prices. views/prices.sql says which of them counts.

create or replace function earmark_private.checked_price_time(kind text, as_of timestamptz, clock timestamptz)
returns timestamptz language plpgsql stable as $$
begin
    if kind = 'end_of_day' then
        return earmark_private.checked_past('as_of', as_of, clock);
    elsif earmark_private.optional_time('as_of', as_of) > clock + interval '5 minutes' then
        perform earmark_private.invalid(
            'as_of', 'no more than 5 minutes ahead of the clock for a live price', earmark_private.iso(as_of),
            format(
                'The clock reads %s. Check the feed''s time zone: a time without an offset is read in the session''s.',
                earmark_private.iso(clock)
            )
        );
    end if;
    -- The feed's clock may run a little ahead of ours, and its price is still the price now.
    return least(as_of, clock);
end;
$$;

create or replace function earmark_private.store_price(quote earmark_private.prices)
returns void language plpgsql as $$
begin
    -- This locks the row even if it is newer and stays, so the writers of a symbol's closes take turns.
    insert into earmark_private.prices as p
    select quote.*
    on conflict on constraint prices_pkey do update
    set
        price = excluded.price, as_of = excluded.as_of, previous_close = excluded.previous_close,
        valid_until = excluded.valid_until, changed_by = excluded.changed_by
    where p.as_of <= excluded.as_of;

    if quote.kind = 'end_of_day' then
        insert into earmark_private.closes (symbol, as_of, price, previous_close, valid_until, changed_by)
        values (quote.symbol, quote.as_of, quote.price, quote.previous_close, quote.valid_until, quote.changed_by)
        on conflict on constraint closes_pkey do update
        set
            price = excluded.price, previous_close = excluded.previous_close, valid_until = excluded.valid_until,
            changed_by = excluded.changed_by;
    elsif not found then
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
