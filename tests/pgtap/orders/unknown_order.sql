-- A report that names no known order is held, and never lands on an order that is placed later.
begin;
select no_plan();

select test.start();
select is(test.fill('f', 40), 'held', 'a fill of nothing is held');
select is(test.fill('f', 40), 'held', 'and so is its repeat');
select is(test.accepted('V1'), 'held', 'and any other report');
select test.incidents_are('unknown_order', 'under one incident');
select test.row_is(to_jsonb(i), 'account_id=ann order_id=a saga_id=null resolution=null', 'about the id')
from earmark.incidents as i;
select is(count(*), 2::bigint, 'each is stored once') from earmark.held_reports;
select test.buy();
select test.order_is(
    'state=accepted filled_quantity=0 venue_order_id=null', 'an order placed later does not get them'
);
select test.outbox_is('submit', 'nor do they answer it');
select is(test.fill('g', 10), 'applied', 'its own reports are applied');
select test.order_is('filled_quantity=10', 'and bring no other in');
select test.incidents_are('unknown_order', 'the incident stays');
select test.refuses($$test.resolve('unknown_order', 'book')$$, 'MK007', 'they cannot be booked');
select test.resolve('unknown_order', 'dismiss');
select test.incidents_are('', 'but can be dismissed');
select is_empty('table earmark.held_reports', 'and are then held no more');
select test.order_is('filled_quantity=10 needs_attention=false', 'the order is untouched');

select test.start();
select test.fill('f', 40);
select test.resolve('unknown_order', 'dismiss');
select is(test.fill('f', 40), 'duplicate', 'the repeat of a dismissed report');
select test.incidents_are('', 'opens nothing');
select test.fill('g', 1);
select test.incidents_are('unknown_order', 'a new one does');

select test.start();
select test.fill('f', 40);
select test.cancelled(5, 40);
select test.buy();
select test.go(6);
select is(test.cancelled(6, 0), 'applied', 'a held total does not exclude the new order''s own');
select test.order_is('state=cancelled reserved=0', 'which counts');

select test.start();
select test.accepted();
select test.fill('f', 40);
select test.go(1000);
select test.buy();
select is(test.accepted(), 'applied', 'the new order''s own acknowledgement is no repeat of a held one');
select is(test.fill('f', 40, at => 1001), 'applied', 'nor is a fill that was executed after it was placed');

select test.start();
select test.fill('f', 40);
select test.resolve('unknown_order', 'dismiss');
select earmark.adopt_order(test.me(), 'a', 'XYZ', 'buy', 100, 10);
select is(test.fill('f', 40), 'applied', 'a dismissed fill counts if it comes again for an adopted order');

select test.finish();
rollback;
