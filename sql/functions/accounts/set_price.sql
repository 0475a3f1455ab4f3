create or replace function earmark.set_price(
    symbol text, price numeric, as_of timestamptz default null, kind text default 'live',
    previous_close numeric default null, valid_until timestamptz default null
)
returns setof earmark.prices rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
    clock timestamptz := (earmark_private.context()).clock;
    quote earmark_private.prices;
begin
    quote.symbol := earmark_private.checked_symbol(symbol);
    quote.price := earmark_private.checked_positive('price', price);
    quote.as_of := earmark_private.checked_past('as_of', coalesce(as_of, clock), clock);
    quote.kind := earmark_private.checked_keyword('kind', kind, '{live,end_of_day}');
    quote.previous_close := earmark_private.optional_positive('previous_close', previous_close);
    quote.valid_until := earmark_private.optional_time('valid_until', valid_until);
    if quote.valid_until < quote.as_of then
        perform earmark_private.invalid(
            'valid_until', 'no earlier than as_of', earmark_private.iso(valid_until),
            'Leave it out, and the price is fresh for the maximum age of its kind.'
        );
    end if;

    quote.changed_by := pg_current_xact_id();
    insert into earmark_private.prices as p
    select quote.*
    on conflict on constraint prices_pkey do update
    set
        price = excluded.price, as_of = excluded.as_of, previous_close = excluded.previous_close,
        valid_until = excluded.valid_until, changed_by = excluded.changed_by,
        replaced_close = case
            when p.kind = 'end_of_day' and excluded.as_of >= p.as_of + interval '12 hours' then p.price
            else p.replaced_close  -- a close restated within its day keeps the one before it
        end
    where p.as_of <= excluded.as_of;
    return query select * from earmark.prices as p where p.symbol = quote.symbol;
end;
$$;

comment on function earmark.set_price is
'Stores a symbol''s live or end_of_day price, unless a newer one of that kind is stored. as_of defaults to '
'the clock. Returns the symbol''s price, which may be the other kind''s.';
grant execute on function earmark.set_price to earmark_feed;
