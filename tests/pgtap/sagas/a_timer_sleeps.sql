begin;
set local search_path = saga_test, public;
select no_plan();

select start_over('{}', step('a'), '{"name": "rest", "sleep": "3 days"}', step('b'));
select is(run(), 'a', 'a timer holds the next step back');
select results_eq(
    'select state, waiting_for, wakes_at from saga()',
    $$values ('running', 'a timer: rest', timestamptz '2030-01-04 12:00+00')$$, 'and the saga says so'
);
select is_empty('select * from earmark.messages', 'it is no message');
select is(next_due_at, '2030-01-04 12:00+00', 'the sweep knows when it is due') from earmark.sweep();
select advance('71:59:59');
select is(claim() || incidents(), '', 'it neither wakes early nor counts as unanswered');
select advance('1 second');
select is(run() || ' ' || story(), 'b a:succeeded rest:succeeded b:succeeded', 'it wakes on time');
select is_empty(
    $$select * from earmark.metrics where metric ~ 'latency' and value > 0$$, 'its three days are no latency'
);

select start_over('{}', step('a'), '{"name": "rest", "sleep": 60}', step('b'));
select run();
select earmark.cancel_saga('s', 'b');
select advance('2 minutes');
select is(run() || ' ' || story(), 'undo_a a:succeeded rest:withdrawn undo_a:succeeded', 'a cancel withdraws it');

select start_over('{}', '{"name": "rest", "sleep": 60}', step('ship', '{"pivot": true}'));
select tick('60 seconds');
select is(state, 'running', 'a cancel after its time is too late, even if no sweep has run')
from earmark.cancel_saga('s', 'b');

select start_over('{"at": "2030-01-01T08:00:00-05:00"}', '{"name": "rest", "sleep_until": "$.input.at"}');
select is((saga()).wakes_at, '2030-01-01 13:00+00', 'sleep_until reads a time with its offset');
select start_over('{"at": "2020-01-01T00:00Z"}', '{"name": "rest", "sleep_until": "$.input.at"}', step('b'));
select is(claim(), 'b', 'a time that has passed holds nothing back');

create function scene() returns void language sql as $$
    select start_over(
        '{}', '{"name": "rest", "sleep": 60}', '{"name": "ready", "signal": true}', '{"name": "more", "sleep": 60}',
        '{"name": "paid", "signal": true, "timeout": 60, "on_timeout": "fail"}', step('b', '{"timeout": 10}')
    );
    select signal('ready');
$$;
select scene();
select tick('180 seconds');
select is(signal('paid'), 'held', 'a wait counts from the end of the one before it, even if no sweep has run');
select scene();
select advance('179 seconds');
select is((saga()).wakes_at, earmark.clock() + '1 second', 'or one has run late');
select start_over('{}', '{"name": "rest", "sleep": 60}', step('b', '{"timeout": 10, "on_timeout": "fail"}'));
select advance('1 hour');
select is(claim(), 'b', 'but a message has its whole timeout');

select finish();
rollback;
