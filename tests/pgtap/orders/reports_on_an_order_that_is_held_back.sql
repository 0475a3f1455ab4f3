-- After a restore the venue may have an order that Earmark holds back. But no report disarms a stop in silence.
begin;
select no_plan();

create function pg_temp.armed() returns void language sql as $$
    select test.start();
    select test.own();
    select linked_test.stop('a', 9, 100);
$$;

select pg_temp.armed();
select is_empty($$select * from earmark.unsettled_orders('broker')$$, 'an adapter is not told to poll for it');
select test.status(0, 1);
select test.incidents_are('', 'a status with nothing filled is no contradiction');
select linked_test.price(8, 2);
select is(test.claim(), 'submit', 'and the stop still goes out');

select pg_temp.armed();
select test.accepted('v1');
select test.incidents_are('contradiction', 'an acknowledgement disarms it, with an incident');
select test.fill('f', 10, 9);
select test.incidents_are('contradiction', 'which a later report does not close');
select test.resolve('contradiction', 'book');
select test.fill('g', 10, 9);
select test.incidents_are('', 'but an operator does');

select pg_temp.armed();
select test.cancelled(1, 0);
select test.incidents_are('contradiction', 'so it is with a cancel that nobody asked for');

select pg_temp.armed();
select earmark.batch(jsonb_build_array(
    jsonb_build_object('call', 'report_rejected', 'account_id', test.me(), 'order_id', 'a', 'reason', 'unknown')
));
select test.incidents_are('contradiction', 'and with a rejection, in a batch too');

select test.start();
select test.buy();
select linked_test.child('sale', null);
select is(test.fill('s', 100, 12, 2, id => 'sale'), 'held', 'a child''s fill is held while it has no quantity');
select test.fill('b', 100);
select test.order_is('state=filled filled_quantity=100', 'and booked with its parent''s', 'sale');
select test.outbox_is('', 'so it is not sold again');
select test.incidents_are('', 'and the incident closes');

select test.finish();
rollback;
