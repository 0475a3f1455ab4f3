-- An order that was placed elsewhere is recorded, with the reports that were held for it.
begin;
select no_plan();

select test.start(500);
select test.correct('f', 'c', 30);
select test.fill('f', 40);
select test.accepted('V1');
select test.row_is(
    to_jsonb(earmark.adopt_order('ann', 'a', 'xyz', 'buy', 100, 10)),
    'state=partially_filled filled_quantity=30 reserved=700 venue_order_id=V1',
    'it takes over what was held'
);
select test.account_is('available=0 shortfall=500', 'it is never refused for funds');
select test.incidents_are('shortfall', 'unknown_order has closed');
select test.outbox_is('', 'nothing is sent');
select is((earmark.find_order('broker', 'V1')).order_id, 'a', 'it is found by the venue''s id');
select test.writes_nothing(
    $$earmark.adopt_order('ann', 'a', 'XYZ', 'buy', 100, 10)$$, 'a repeat changes nothing'
);
select test.refuses(
    $$earmark.adopt_order('ann', 'a', 'XYZ', 'buy', 90, 10)$$, 'MK003', 'other terms conflict'
);
select is(test.fill('f', 40), 'duplicate', 'its fills are known');

select test.start();
select earmark.adopt_order(test.me(), 'a', 'XYZ', 'buy', 100, 10);
select test.outbox_is('', 'with no report, nothing is sent either');
select is(test.cancel(), 'cancel_requested', 'it is at the venue, so its cancel must be confirmed');
select is(test.claim(), 'cancel', 'and waits for no submit');

select test.start();
select test.fill('f', 40);
select earmark.adopt_order(test.me(), 'a', 'XYZ', 'buy', 30, 10);
select test.incidents_are('overfill', 'held reports are judged like any other');

select test.start();
select earmark.adopt_order(test.me(), 'a', 'XYZ', 'sell', 10, 10);
select test.position_is('quantity=0 reserved_quantity=10', 'a sale is not refused for shares');
select test.incidents_are('shortfall', 'and shows the lack');
select earmark.adopt_order(test.me(), 'b', 'NEW', 'buy', 10);
select is(test.fill('f', 10, 7, id => 'b'), 'applied', 'nor a market buy for a price');
select test.order_is('state=filled spent=70', 'its fills are paid from what is available', 'b');

select test.finish();
rollback;
