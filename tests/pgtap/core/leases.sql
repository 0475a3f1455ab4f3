-- A message leaves the outbox only when it is answered.
begin;
select no_plan();

select test.start();
select earmark.place_order('ann', 'a', 'XYZ', 'buy', 1, 10);
create temporary table claimed as
select
    m.message_id,
    m.key,
    m.kind,
    m.payload,
    m.attempt
from earmark.claim_messages('broker') as m;
select test.row_is(to_jsonb(c), 'key=ann kind=submit attempt=1', 'a message is claimed') from claimed as c;
select test.go(9.999);
select is(test.claim(), '', 'it is leased for 10 seconds');
select test.go(10);
select results_eq(
    $$select message_id, payload, attempt from earmark.claim_messages('broker', lease => '1 minute')$$,
    'select message_id, payload, 2 from claimed',
    'then it comes again: the same message, with a higher attempt'
);
select test.go(60);
select earmark.extend_lease(message_id, '1 second') from claimed;
select test.go(69);
select is(test.claim(), '', 'an extension never shortens a lease');
select earmark.extend_lease(message_id, '1 minute') from claimed;
select test.go(128);
select is(test.claim(), '', 'it counts from now');
select test.go(129);
select is(test.claim('1 hour'), 'submit#3', 'and ends');
select earmark.fail_message(message_id, 'connection reset') from claimed;
select is((test.message('submit')).last_error, 'connection reset', 'an error is kept');
select is(test.claim(), '', 'the message waits for its backoff');
select test.go(129 + 8);
select is(test.claim(), 'submit#4', 'and not for the lease that was given up');
select test.order_is('state=accepted reserved=10', 'a failure says nothing about the order');
select test.accepted();
select test.writes_nothing(
    $$earmark.extend_lease(message_id, '1 minute') from claimed$$, 'an answered message is gone'
);
select test.writes_nothing($$earmark.fail_message(message_id, 'late') from claimed$$, 'and cannot fail');
select test.go(86400);
select is(test.claim(), '', 'nor come again');

select test.finish();
rollback;
