begin;
set local search_path = saga_test, public;
select no_plan();

select start_with(step('a'));
select earmark.create_channel('v', 'venue');
select earmark.open_account('a', 100, 'v');
select earmark.place_order('a', 'o', 'X', 'buy', 1, 10);
select claim('p');
select claim('v');
select set_config('test.' || channel, message_id::text, true) from earmark.messages;

set local role earmark_worker;
select ok(earmark.fail_message(current_setting('test.p')::uuid, 'x'), 'a worker may fail a step');
set local role earmark_venue;
select ok(earmark.fail_message(current_setting('test.v')::uuid, 'x'), 'a venue may fail a submit');
select throws_ok(
    $$select earmark.fail_message(current_setting('test.p')::uuid, 'x')$$, '42501', null,
    'but not a step, though a worker did in this transaction'
);
select throws_ok($$select claim('p')$$, '42501', null, 'nor claim one');
set local role earmark_worker;
select throws_ok(
    $$select earmark.extend_lease(current_setting('test.v')::uuid, '1 day')$$, '42501', null,
    'and a worker may not touch a submit'
);
select throws_ok(
    $$select earmark.ack_message(current_setting('test.v')::uuid)$$, 'MK007', null, 'nor acknowledge it away'
);
reset role;

select finish();
rollback;
