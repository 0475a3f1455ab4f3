-- No price counts before its time, and none that is ahead hides or keeps out another.
begin;
select no_plan();

create function test.price(of text default 'XYZ') returns numeric language sql as $$
    select p.price from earmark.prices as p where p.symbol = of;
$$;

create function test.hint_of(call text) returns text language plpgsql as $$
declare
    hint text;
begin
    execute 'select ' || call;
    return null;
exception when sqlstate 'MK001' then
    get stacked diagnostics hint = pg_exception_hint;
    return hint;
end;
$$;

select test.start();
select
    matches(
        test.hint_of(format($$earmark.set_price('XYZ', 7, test.at(%s))$$, ahead)), 'time zone',
        format('a live price %s seconds ahead is refused, and the hint names time zones', ahead)
    )
from unnest(array[300.000001, 9 * 3600, 30 * 3600]) as ahead;
select is(as_of, test.at(0), 'one 5 minutes ahead is dated at the clock')
from earmark.set_price('XYZ', 8, test.at(300));
select is(price, 9.0, 'so it keeps out no other') from earmark.set_price('XYZ', 9);

select test.go(-3600);
select is(test.price(), null, 'when the clock goes back, a live price that is after it does not count');
select is(price, 6.0, 'and keeps out no other') from earmark.set_price('XYZ', 6, test.at(-3610));
select is(price, 6.0, 'which is kept from older ones as usual') from earmark.set_price('XYZ', 5, test.at(-3620));

select test.go(0);
select test.row_is(
    to_jsonb(earmark.set_price('NEW', 3, test.at(60), 'end_of_day')), 'price=3 fresh=false',
    'a symbol''s first close is returned even if it is ahead'
);
select is(reason, 'no_price', 'but is no price yet') from earmark.place_order(test.me(), 'o', 'NEW', 'buy', 1);
select earmark.set_clock(null);
select test.refuses(
    $$earmark.set_price('NEW', 3, now() + interval '25 hours', 'end_of_day')$$, 'MK001',
    'a day ahead at most, unless the clock is frozen'
);
select test.go(0);

-- Four closes, in each of the 24 orders, each twice. A symbol's name is its order.
create table test.closes as
select *
from (values ('1', -42, 10), ('2', -18, 20), ('3', 6, 30), ('4', 23, 40)) as c (id, hour, price);
create table test.symbols as
select n::text as symbol
from generate_series(1234, 4321) as n
where string_to_array(n::text, null) @> '{1,2,3,4}';
select count(*)
from test.symbols as s
cross join
    lateral (  -- noqa: ST05
        select c.*
        from string_to_table(s.symbol || s.symbol, null) with ordinality as sent (id, nth)
        inner join test.closes as c on sent.id = c.id
        order by sent.nth
    ) as c
cross join earmark.set_price(s.symbol, c.price, test.at(c.hour * 3600), 'end_of_day');

create function test.watched_at(hour numeric) returns text language sql as $$
    select test.go(hour * 3600);
    select count(*) || ' at ' || string_agg(distinct concat_ws(' after ', w.price, w.previous_close), ', ')
    from earmark.watchlist as w
    inner join test.symbols as s on w.symbol = s.symbol;
$$;

select is(test.watched_at(0), '24 at 20.00 after 10.00', 'closes that are ahead leave the one before in place');
select is(test.watched_at(5.999), '24 at 20.00 after 10.00', 'until their time');
select is(test.watched_at(6), '24 at 30.00 after 20.00', 'and then each counts');
select is(test.watched_at(23), '24 at 40.00 after 30.00', 'in its turn');
select is(test.watched_at(-20), '24 at 10.00', 'when the clock goes back, so does the price');
select is(price, 11.0, 'and a close of that time can be restated')
from earmark.set_price('1234', 11, test.at(-42 * 3600), 'end_of_day');
select is(count(*), 1::bigint, 'quotes has one close for a symbol') from earmark.quotes
where symbol = '1234';

select test.finish();
rollback;
