-- What corporate actions do to a price that is dated before them. The stored prices stay as they were given.

create or replace function earmark_private.price_after_actions(
    symbol text, price numeric, as_of timestamptz, at timestamptz
)
returns numeric language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
declare
    course earmark_private.course := earmark_private.course_of(symbol, as_of, at);
begin
    -- The price in the shares of `at`, or null if the symbol has been renamed or delisted since.
    return case
        when course.ended_at is null then price
        when not (course.renamed or course.delisted) then earmark_private.scaled(price, course.splits, false)
    end;
end;
$$;

create or replace function earmark_private.quote_after_actions(quote earmark_private.prices, at timestamptz)
returns earmark_private.prices language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
begin
    -- Likewise for a whole row.
    if not exists (
        select from earmark_private.actions as x
        where x.symbol = quote.symbol and x.kind <> 'dividend' and x.effective_at > quote.as_of and x.effective_at <= at
    ) then
        return quote;
    end if;
    quote.price := earmark_private.price_after_actions(quote.symbol, quote.price, quote.as_of, at);
    quote.previous_close := earmark_private.price_after_actions(quote.symbol, quote.previous_close, quote.as_of, at);
    return case when quote.price is not null then quote end;
end;
$$;

create or replace function earmark_private.given_price(symbol text, at timestamptz, closes_only boolean)
returns earmark_private.prices language plpgsql stable as $$
#variable_conflict use_variable
declare
    last_close earmark_private.prices := earmark_private.close_at(symbol, at);
    live earmark_private.prices;
begin
    -- The symbol's newest stored price that is not after `at`, or nulls.
    if not closes_only then
        select * into live
        from earmark_private.prices as p
        where p.symbol = symbol collate "C" and p.kind = 'live' and p.as_of <= at;
    end if;
    return case when live.as_of >= coalesce(last_close.as_of, '-infinity') then live else last_close end;
end;
$$;

create or replace function earmark_private.price_that_counts(
    symbol text, before earmark_private.actions, closes_only boolean
)
returns earmark_private.prices language plpgsql stable as $$
#variable_conflict use_variable
declare
    quote earmark_private.prices
        := earmark_private.given_price(symbol, before.effective_at - interval '1 microsecond', closes_only);
    ended earmark_private.actions;
    joined earmark_private.actions;
begin
    -- The stored price that counted for a symbol just before an action, or null. It is the symbol's own, or else what
    -- the first rename to it brought along. So a rename never changes a price that its new symbol had.
    select * into ended
    from earmark_private.actions as x
    where x.symbol = symbol collate "C" and x.kind in ('rename', 'delisting') and x.voided_at is null
        and (x.effective_at, x.rank, x.action_id) < (before.effective_at, before.rank, before.action_id)
    order by x.effective_at desc, x.rank desc, x.action_id desc
    limit 1;
    if quote.as_of >= coalesce(ended.effective_at, '-infinity') then
        return quote;
    end if;
    for joined in
        select * from earmark_private.actions as x
        where x.new_symbol = symbol collate "C" and x.voided_at is null
            and (x.effective_at, x.rank, x.action_id) < (before.effective_at, before.rank, before.action_id)
            and ((x.effective_at, x.rank, x.action_id) < (ended.effective_at, ended.rank, ended.action_id)) is not true
        order by x.effective_at, x.rank, x.action_id
    loop
        quote := earmark_private.price_that_counts(joined.symbol, joined, closes_only);
        if quote.price is not null then
            return quote;
        end if;
    end loop;
    return null;
end;
$$;

create or replace function earmark_private.inherited_price(
    symbol text, at timestamptz, closes_only boolean default false
)
returns earmark_private.prices language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
    quote earmark_private.prices := earmark_private.given_price(symbol, at, closes_only);
    next_instant earmark_private.actions;
    splits earmark_private.split[];
begin
    -- The price of a symbol that has become this one, in today's shares. Null once this one has its own.
    if earmark_private.price_after_actions(symbol, quote.price, quote.as_of, at) is not null then
        return null;
    end if;
    next_instant.effective_at := at + interval '1 microsecond';
    next_instant.rank := -1;
    quote := earmark_private.price_that_counts(symbol, next_instant, closes_only);
    if quote.price is null then
        return null;
    end if;
    splits := (earmark_private.course_of(quote.symbol, quote.as_of, at)).splits;
    quote.symbol := symbol;
    quote.price := earmark_private.scaled(quote.price, splits, false);
    quote.previous_close := earmark_private.scaled(quote.previous_close, splits, false);
    return quote;
end;
$$;

create or replace function earmark_private.price_at(symbol text, at timestamptz, closes_only boolean)
returns numeric language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
    quote earmark_private.prices := earmark_private.given_price(symbol, at, closes_only);
    price numeric := earmark_private.price_after_actions(symbol, quote.price, quote.as_of, at);
begin
    -- What a share was worth at a time, or null.
    if price is null and exists (select from earmark_private.actions as x where x.new_symbol = symbol collate "C") then
        price := (earmark_private.inherited_price(symbol, at, closes_only)).price;
    end if;
    return price;
end;
$$;

-- The views of prices and positions call these.
grant execute on function
earmark_private.price_after_actions, earmark_private.quote_after_actions, earmark_private.inherited_price,
earmark_private.price_at
to earmark_reader;

create or replace function earmark_private.is_before_dividend(
    symbol text, as_of timestamptz, at timestamptz, venue text
)
returns boolean language plpgsql stable as $$
#variable_conflict use_variable
begin
    -- Has a dividend of this venue's accounts gone out of the price since `as_of`, under this symbol or an earlier one?
    return exists (
        select from earmark_private.families_of(array[symbol]) as f
        inner join earmark_private.actions as x on x.symbol = f.relative collate "C"
        where x.kind = 'dividend' and x.voided_at is null and x.effective_at > as_of and x.effective_at <= at
            and (x.venue is null or x.venue = venue collate "C")
            and earmark_private.symbol_at(x.symbol, x.effective_at - interval '1 microsecond', at) = symbol collate "C"
    );
end;
$$;

create or replace view earmark_private.renamed_symbols as
select distinct x.new_symbol as symbol
from earmark_private.actions as x
where x.new_symbol is not null and x.voided_at is null;

comment on view earmark_private.renamed_symbols is 'The symbols that may have an inherited_price.';
