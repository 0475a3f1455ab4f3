-- The price is the newest, fresh or not, and each kind has its own age.
begin;
select no_plan();

create function test.price_is(expected text, description text) returns text language sql as $$
    select test.row_is((select to_jsonb(p) from earmark.prices as p where p.symbol = 'XYZ'), expected, description);
$$;

select test.start();
select test.row_is(
    to_jsonb(earmark.set_price(' xyz ', 9, test.at(-72000), 'End_Of_Day', 8)),
    'symbol=XYZ price=9 kind=end_of_day previous_close=8 fresh=true',
    'a close of 20 hours ago is fresh'
);
select is(valid_until, test.at(-72000 + 5 * 86400), 'for 5 days') from earmark.prices;
select earmark.set_price('XYZ', 10);
select test.price_is('price=10 kind=live fresh=true', 'a newer live price takes over');
select results_eq(
    'select as_of, valid_until from earmark.prices',
    'values (test.at(0), test.at(300))',
    'for 5 minutes from now'
);
select earmark.set_price('XYZ', 11, test.at(-1));
select test.price_is('price=10', 'an older price never replaces a newer one');
select test.go(299);
select test.price_is('price=10', 'it is still fresh');
select test.go(301);
select test.price_is('price=10 kind=live fresh=false', 'once it is stale, the older close does not count again');
select test.buy(1, null);
select test.order_is('state=rejected reason=stale_price', 'not for orders');
select test.own(10);
select test.position_is('price=10', 'nor for positions');
select test.go(6 * 86400);
select earmark.set_price('XYZ', 12, valid_until => earmark.clock() + interval '1 hour');
select test.go(6 * 86400 + 3599);
select test.price_is('price=12 fresh=true', 'valid_until overrides the age');
select earmark.set_price('XYZ', 13, kind => 'end_of_day');
select test.price_is('price=13', 'of two fresh ones, the newer');
select earmark.configure('end_of_day_price_max_age', '1 hour');
select earmark.configure('live_price_max_age', '2 hours');
select test.go(6 * 86400 + 7200);
select test.price_is('price=13 fresh=false', 'a close''s age is a setting');
select earmark.set_price('XYZ', 14);
select test.go(6 * 86400 + 14400);
select test.price_is('price=14 fresh=true', 'and so is a live price''s');

select test.finish();
rollback;
