begin;
set local search_path = saga_test, public;
select no_plan();

create function fail() returns interval language sql as $$
    select earmark.fail_message(message_id, 'down') from earmark.claim_messages('p');
    select (saga()).next_retry_at - earmark.clock();
$$;

select start_over('{}', step('a', '{"retry": {"first": "2 seconds", "factor": 3, "longest": 10, "limit": 3}}'));
select is(fail(), '2 seconds', 'the first pause');
select tick('2 seconds');
select is(fail(), '6 seconds', 'grows by the factor');
select is(incidents(), '', 'and below the limit needs nobody');
select tick('6 seconds');
select is(fail(), '10 seconds', 'up to the longest');
select is(incidents(), 'unanswered', 'at the limit an incident opens at once');
select tick('10 seconds');
select is(fail(), '10 seconds', 'and deliveries go on');
select resolve('retry');
select fail();
select advance('10 seconds');
select is(incidents(), '', 'an operator''s retry gives as many again');

select start_over('{}', step('a', '{"retry": {}}'));
select is(fail(), '1 second', 'by default the first pause is a second');
select tick('1 second');
select is(fail(), '2 seconds', 'and doubles');
select start_over('{}', step('a', '{"retry": {"first": "4 minutes"}}'));
select fail();
select tick('4 minutes');
select is(fail(), '5 minutes', 'up to 5 minutes');

select start_over('{}', step('a', '{"retry": {"limit": 1}}'));
select claim();
select advance('10 seconds');
select claim();
select earmark.sweep();
select is(incidents(), 'unanswered', 'a lease that runs out counts as a failed delivery');
select answer('a');
select is(state() || incidents(), 'completed', 'and an answer closes the incident');

select finish();
rollback;
