-- An order's id is unique in its account, for ever.
begin;
select no_plan();

select test.start();
select test.buy();
select test.fill('f', 40);
select test.writes_nothing(
    $$earmark.place_order('ann', 'a', 'xyz', 'Buy', 100.0, 10.00)$$, 'a repeat changes nothing'
);
select is(
    (earmark.place_order('ann', 'a', 'XYZ', 'buy', 100, 10)).state,
    'partially_filled',
    'and returns the present row'
);
select test.refuses($$earmark.place_order('ann', 'a', 'ABC', 'buy', 100, 10)$$, 'MK003', 'another symbol');
select test.refuses($$earmark.place_order('ann', 'a', 'XYZ', 'sell', 100, 10)$$, 'MK003', 'another side');
select test.refuses($$earmark.place_order('ann', 'a', 'XYZ', 'buy', 99, 10)$$, 'MK003', 'another quantity');
select test.refuses($$earmark.place_order('ann', 'a', 'XYZ', 'buy', 100, 11)$$, 'MK003', 'another limit');
select test.refuses($$earmark.place_order('ann', 'a', 'XYZ', 'buy', 100)$$, 'MK003', 'no limit');
select test.refuses(
    $$earmark.place_order('ann', 'a', 'XYZ', 'buy', 100, 10, 'ioc')$$, 'MK003', 'another time in force'
);
select test.refuses(
    $$earmark.place_order('ann', 'a', 'XYZ', 'buy', 100, 10, venue_options => '{"x": 1}')$$,
    'MK003',
    'other options'
);
select test.amended('m', 150);
select test.writes_nothing(
    $$earmark.place_order('ann', 'a', 'XYZ', 'buy', 100, 10)$$, 'it is compared as it was placed'
);
select test.buy(1, 10, 'A');
select test.buy(2, 10, 'a ');
select is(count(*), 3::bigint, 'ids are compared exactly') from earmark.orders;
select test.start();
select test.buy(5);
select test.order_is('quantity=5', 'another account may use the id');

select test.finish();
rollback;
