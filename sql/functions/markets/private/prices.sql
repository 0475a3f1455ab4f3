-- Storing prices. views/prices.sql says which of them counts.

create or replace function earmark_private.clock_is_frozen()
returns boolean language plpgsql stable as $$
begin
    return (select c.clock is not null from earmark_private.config as c where c.only_row);
end;
$$;

create or replace function earmark_private.store_live_price(
    context earmark_private.config, quote earmark_private.prices
)
returns void language plpgsql as $$
declare
    is_first boolean := true;
begin
    if context.has_next_price then
        is_first := not exists (
            select from earmark_private.prices as p
            where p.symbol = quote.symbol and p.kind = 'live' and p.as_of = quote.as_of
        ) and not exists (
            select from earmark_private.closes as c where c.symbol = quote.symbol and c.as_of = quote.as_of
        );
    end if;

    insert into earmark_private.prices as p
    select quote.*
    on conflict on constraint prices_pkey do update
    set
        price = excluded.price, as_of = excluded.as_of, previous_close = excluded.previous_close,
        valid_until = excluded.valid_until, changed_by = excluded.changed_by,
        stored_at = least(excluded.stored_at, case when p.as_of = excluded.as_of then p.stored_at end)
    where p.as_of <= excluded.as_of;

    if not found then
        -- A newer live price keeps this one out, unless it is after the clock, as when the clock was set back. The
        -- clock is read anew, or a price that another session has just stored would seem to be after it.
        delete from earmark_private.prices as p
        where p.symbol = quote.symbol and p.kind = 'live' and p.as_of > earmark.clock();
        if found then
            insert into earmark_private.prices select quote.*;
        else
            -- It is not the symbol's price, but the orders that must see every price still try it.
            is_first := is_first and not exists (
                select from earmark_private.live_prices as l where l.symbol = quote.symbol and l.as_of = quote.as_of
            );
        end if;
    end if;

    -- It is kept even if no stop rests, because one may be about to commit.
    insert into earmark_private.live_prices (symbol, as_of, price, is_first)
    values (quote.symbol, quote.as_of, quote.price, is_first);
    perform earmark_paper.note_change(
        quote.symbol, due_at => quote.as_of, since => quote.as_of, noted_at => context.clock
    );
end;
$$;

create or replace function earmark_private.store_closes(
    context earmark_private.config, closes earmark_private.closes[]
)
returns void language plpgsql as $$
declare
    last_order bigint := case
        when context.has_next_price then pg_sequence_last_value('earmark_private.order_ordinals')
    end;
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

    -- A next_price venue tries each as_of once. So a close that takes the place of a price that has counted, a live
    -- one or an earlier figure of its own, remembers that price.
    insert into earmark_private.closes as stored (
        symbol, as_of, price, previous_close, valid_until, changed_by, first_price, first_price_through
    )
    select
        c.symbol, c.as_of, c.price, c.previous_close, c.valid_until, pg_current_xact_id(), live.price,
        case when live.price is not null then last_order end
    from unnest(closes) as c
    left join lateral (
        select l.price from earmark_private.live_prices as l
        where last_order is not null and l.symbol = c.symbol and l.as_of = c.as_of and l.is_first
        limit 1
    ) as live on true
    on conflict on constraint closes_pkey do update
    set
        price = excluded.price, previous_close = excluded.previous_close, valid_until = excluded.valid_until,
        changed_by = excluded.changed_by,
        first_price = case
            when last_order is not null and stored.as_of <= context.clock
                then coalesce(stored.first_price, stored.price)
        end,
        first_price_through = case when stored.as_of <= context.clock then last_order end;

    perform earmark_paper.note_change(
        c.symbol, due_at => min(c.as_of), since => min(c.as_of), noted_at => context.clock
    )
    from unnest(closes) as c
    group by c.symbol;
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

-- The views of prices and positions call it.
grant execute on function earmark_private.close_at to earmark_reader;

create or replace function earmark_private.next_close_at(symbol text, after timestamptz)
returns timestamptz language plpgsql stable as $$
#variable_conflict use_variable
begin
    return (
        select c.as_of from earmark_private.closes as c
        where c.symbol = symbol collate "C" and c.as_of > after
        order by c.as_of
        limit 1
    );
end;
$$;

create or replace function earmark_private.note_clock_set_back()
returns void language plpgsql as $$
declare
    clock timestamptz := earmark.clock();
begin
    -- Any symbol may have another price now, and the prices after the clock will each count again in their time.
    -- Of the live ones, only each symbol's last is left for that.
    delete from earmark_private.live_prices as l where l.as_of > clock;
    update earmark_private.instruments as i set unsearched_since = clock where i.unsearched_since > clock;
    update earmark_private.calendar_reviews as r set due_at = clock where r.due_at > clock;
    perform earmark_paper.note_change(symbol => null);
    perform earmark_paper.note_change(p.symbol, due_at => p.as_of)
    from earmark_private.prices as p
    where p.kind = 'live' and p.as_of > clock;
end;
$$;
