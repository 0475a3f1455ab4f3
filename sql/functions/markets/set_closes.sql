create or replace function earmark_private.checked_closes(closes jsonb)
returns earmark_private.closes[] language plpgsql as $$
declare
    clock timestamptz := earmark.clock();
    frozen boolean := earmark_private.clock_is_frozen();
    checked earmark_private.closes[] := array[]::earmark_private.closes[];
    given earmark_private.closes;
    element record;
    last_symbol text;
begin
    for element in
        select * from jsonb_to_recordset(earmark_private.checked_rows('closes', closes, '{symbol,as_of,price}'))
            as e (symbol text, as_of text, price numeric)
    loop
        if element.symbol is distinct from last_symbol collate "C" then  -- Speed: a file has many closes of each.
            last_symbol := element.symbol;
            given.symbol := earmark_private.checked_symbol(element.symbol);
        end if;
        given.price := earmark_private.checked_positive('price', element.price);
        given.as_of := earmark_private.checked_close_time(
            earmark_private.time_with_offset('as_of', element.as_of), clock, frozen
        );
        checked := checked || given;
    end loop;

    perform earmark_private.invalid(
        'closes', 'at most one price for a symbol and an as_of',
        format('%s and %s for %s at %s', min(c.price), max(c.price), c.symbol, earmark_private.iso(c.as_of)),
        'To restate a close, give it in a later call.'
    )
    from unnest(checked) as c
    group by c.symbol, c.as_of
    having min(c.price) <> max(c.price);
    return checked;
exception when data_exception then
    raise exception 'closes must have numbers and times that exist: %', earmark_private.plain_text(sqlerrm, 200)
        using errcode = 'MK001', hint = 'A price is like 10.52, and a time like 2026-03-02T16:00:00-05:00.';
end;
$$;

create or replace function earmark.set_closes(closes jsonb)
returns integer language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    given earmark_private.closes[] := earmark_private.checked_closes(closes);
    news earmark_private.closes[];
begin
    news := array(
        select distinct on (g.symbol, g.as_of) g
        from unnest(given) as g
        where g.price is distinct from (
            select c.price from earmark_private.closes as c where c.symbol = g.symbol and c.as_of = g.as_of
        )
    );
    perform earmark_private.store_closes(earmark_private.context(), news);
    return cardinality(news);
end;
$$;

comment on function earmark.set_closes is
'Stores many end_of_day prices, all or none, as set_price would. closes is an array of at most 10,000 objects with '
'symbol, as_of (with an offset) and price. Returns how many were new or restated: a repeat writes nothing.';
grant execute on function earmark.set_closes to earmark_feed;
