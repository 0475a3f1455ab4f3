-- The state is the first that fits the facts.
begin;
select no_plan();

select test.start();
select test.buy();
select test.order_is('state=accepted version=1', 'a claim is no news of the order');
select is(test.accepted('V1'), 'applied', 'an acknowledgement is');
select test.order_is('state=working venue_order_id=V1 version=2 average_price=null', 'working');
select test.fill('f1', 40, 9);
select test.order_is('state=partially_filled open_quantity=60 version=3', 'partially filled');
select test.cancel();
select test.order_is('state=cancel_requested open_quantity=60 version=4', 'a request outranks a part');
select test.cancelled(5);
select test.order_is(
    'state=cancelled open_quantity=0 cancelled_quantity=60 version=5', 'cancelled outranks the request'
);
select test.fill('f2', 60, 10);
select test.order_is(
    'state=filled cancelled_quantity=0 reserved=0 average_price=9.6 version=6', 'filled outranks all'
);
select test.order_is('release_due_at=null reason=null', 'and waits for nothing');

select test.start();
select test.buy();
select test.status(0);
select test.order_is('state=working', 'any report shows that the venue has the order');
select test.cancelled(5);
select is(earmark.report_rejected(test.me(), 'a', 'halted'), 'applied', 'a rejection');
select test.order_is(
    'state=rejected reason=halted reserved=0 cancelled_quantity=100',
    'outranks a cancel, and releases at once'
);
select test.accepted();
select test.order_is('state=rejected', 'a late acknowledgement revives nothing');
select test.account_is('available=2000', 'all is back');

select test.finish();
rollback;
