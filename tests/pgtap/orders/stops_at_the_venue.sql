-- A channel that supports stops gets them as they are, under kinds that a worker must know to take them.
begin;
select no_plan();

select test.start();
select earmark.set_channel('broker', supports => '{stop}');
select linked_test.stop('a', 10, 100, 'buy');
select is(test.claim(), 'submit_stop', 'it is sent at once');
select test.row_is((test.message('submit')).payload, 'stop_price=10 price_cap=10.5', 'with its stop');
select test.accepted();
select linked_test.price(11, 5000);
select test.order_is('state=working triggered_at=null', 'the venue watches the price, and there is no deadline');
select earmark.amend_order(test.me(), 'a', 'm', stop_price => 12);
select is(test.claim(), 'amend_stop', 'an amendment goes to the venue');
select test.row_is((test.message('amend')).payload, 'stop_price=12 price_cap=12.6', 'with the new stop');
select test.order_is('stop_price=10 reserved=1260', 'meanwhile it holds enough for both');
select test.amended('m', at => 5001);
select test.order_is('stop_price=12 price_cap=12.6 reserved=1260', 'the confirmation moves the stop and the cap');
select matches((linked_test.story('a'))[4], 'at market, on a price of 12.00 or more', 'and the timeline says so');
select test.cancel();
select is(test.claim(), 'cancel', 'any worker can cancel it');

select test.start();
select test.go(6000);
select test.buy();
select earmark.place_order(test.me(), 'child', 'XYZ', 'sell', 100, stop_price => 9, parent_order_id => 'a');
select is(test.claim(), '', 'a child waits for its parent');
select test.fill('f', 100, at => 6001);
select is(test.claim(), 'submit_stop', 'and is then sent');

select test.start();
select test.go(7000);
select test.own();
select test.sell(100, 12);
select linked_test.stop('stop', 9, oco_with => 'a');
select is(test.claim(), '', 'a stop that shares its shares stays here');

select test.finish();
rollback;
