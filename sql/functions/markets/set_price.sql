create or replace function earmark.set_price(
    symbol text, price numeric, as_of timestamptz default null, kind text default 'live',
    previous_close numeric default null, valid_until timestamptz default null
)
returns setof earmark.prices rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
    context earmark_private.config := earmark_private.context();
    clock timestamptz := context.clock;
    quote earmark_private.prices;
    given earmark_private.closes;
begin
    quote.symbol := earmark_private.checked_symbol(symbol);
    quote.price := earmark_private.checked_positive('price', price);
    quote.kind := earmark_private.checked_keyword('kind', kind, '{live,end_of_day}');
    quote.as_of := case quote.kind
        when 'live' then earmark_private.checked_live_time(coalesce(as_of, clock), clock)
        else earmark_private.checked_close_time(coalesce(as_of, clock), clock, earmark_private.clock_is_frozen())
    end;
    quote.previous_close := earmark_private.optional_positive('previous_close', previous_close);
    quote.valid_until := earmark_private.optional_time('valid_until', valid_until);
    if quote.valid_until < coalesce(as_of, clock) then
        perform earmark_private.invalid(
            'valid_until', 'no earlier than as_of', earmark_private.iso(valid_until),
            'Leave it out, and the price is fresh for the maximum age of its kind.'
        );
    end if;

    if quote.kind = 'live' then
        quote.changed_by := pg_current_xact_id();
        quote.stored_at := clock;
        perform earmark_private.store_live_price(context, quote);
    else
        given.symbol := quote.symbol;
        given.as_of := quote.as_of;
        given.price := quote.price;
        given.previous_close := quote.previous_close;
        given.valid_until := quote.valid_until;
        perform earmark_private.store_closes(context, array[given]);
    end if;

    return query select * from earmark.prices as p where p.symbol = quote.symbol;
    if not found then
        -- The symbol has only closes that are still ahead. Callers rely on getting a row.
        return query
        select
            quote.symbol, earmark_private.as_money(quote.price) as price, quote.kind, quote.as_of,
            earmark_private.as_money(quote.previous_close) as previous_close,
            coalesce(quote.valid_until, quote.as_of + c.end_of_day_price_max_age) as valid_until, false as fresh
        from earmark_private.config as c
        where c.only_row;
    end if;
end;
$$;

comment on function earmark.set_price is
'Stores a symbol''s live or end_of_day price. as_of defaults to the clock. A live price up to 5 minutes ahead is '
'dated at the clock, and further ahead is MK001. A close may be a day ahead, or any span ahead of a frozen clock, '
'and counts from its as_of. Returns the symbol''s price, which may be another; or, if it has none yet, this close, '
'as not fresh.';
grant execute on function earmark.set_price to earmark_feed;
