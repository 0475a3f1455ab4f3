begin;
set local search_path = saga_test, public;
select no_plan();

create function scene() returns void language sql as $$
    select start_over('{}', step('a'), step('b', '{"timeout": 60, "on_timeout": "fail"}'), step('c'));
    select answer('a');
$$;

select scene();
select advance('59 seconds');
select is(answer('b') || ' ' || claim(), 'applied c', 'an answer in time counts');
select advance('2 seconds');
select is(state(), 'running', 'and ends the deadline');

select scene();
select tick('60 seconds');
select is(claim(), '', 'an expired step cannot be claimed, though no sweep has run');
select is_empty(format('select * from earmark.claim_messages(''p'', key => %L)', (saga()).saga_id), 'nor by its key');
select earmark.sweep();
select is(run() || incidents(), 'undo_a', 'one that was never claimed is not undone, and opens no incident');
select results_eq(
    'select state, reason, failed_step from saga()', $$values ('compensated', 'timeout', 'b')$$, 'the saga says why'
);

select scene();
select claim();
select earmark.extend_lease(id('b'), '1 hour');
select earmark.pause_channel('p');
select tick('60 seconds');
select is(earmark.extend_lease(id('b'), '1 hour'), false, 'its lease cannot be renewed');
select is(answer('b', 'succeeded', '7') || ' ' || state(), 'applied compensating', 'no lease or pause moves it');
select earmark.resume_channel('p');
select is(p -> 'results' -> 'b', '7', 'the late answer is undone') from payloads() as p;
select advance('60 seconds');
select is(incidents() || ' ' || outbox(), 'unanswered undo_b', 'a compensation''s timeout only opens an incident');

select scene();
select tick('60 seconds');
select earmark.reply_all(jsonb_build_array(jsonb_build_object('message_id', id('b'), 'outcome', 'succeeded')));
select is((saga()).reason, 'timeout', 'an answer through reply_all is late too');

select start_over(
    '{}', step('b', '{"timeout": 60, "on_timeout": "fail"}'),
    '{"name": "paid", "signal": true, "timeout": 60, "on_timeout": "fail"}'
);
select earmark.pause_after_restore('a drill');
select earmark.resume_channel('p');
select advance('60 seconds');
select is(incidents() || ' ' || claim(), 'unanswered b', 'after a restore a deadline only opens an incident');
select answer('b');
select advance('60 seconds');
select is(incidents() || ' ' || state(), 'unanswered running', 'and so does a later one, whose signal may be lost');
select is(signal('paid'), 'applied', 'it can be sent again');
select is(state() || incidents(), 'completed', 'and ends the wait');

select finish();
rollback;
