begin;
set local search_path = saga_test, public;
select no_plan();

create function scene(more jsonb default '{}') returns void language sql as $$
    select start_over('{}', step('a'), '{"name": "paid", "signal": true}' || more, step('c'));
$$;

select scene();
select answer('a');
select is((saga()).waiting_for, 'a signal: paid', 'the saga says what it waits for');
select advance('5 years');
select is(claim() || incidents(), '', 'a signal has no timeout unless it is given one');
select is(signal('paid', '1', 'succeeded', '{"n": 1}'), 'applied', 'a signal answers its step');
select is(p #> '{results,paid}', '{"n": 1}', 'the next step has its result') from payloads() as p;
select is(signal('paid', '1', 'succeeded', '{"n": 1}') || incidents(), 'duplicate', 'a repeat changes nothing');
select throws_ok($$select signal('paid', '1', 'failed')$$, 'MK003', null, 'its id with other content is refused');
select is(signal('paid', '2'), 'held', 'a second success is held');
select is(incidents(), 'late_success', 'for a person: money may have moved twice');
select throws_ok($$select resolve('compensate')$$, 'MK007', null, 'turning back would not undo it');
select resolve('dismiss');
select is(signal('paid', '2'), 'duplicate', 'its repeat');
select is(incidents(), '', 'does not reopen the incident');
select signal('paid', '3', 'failed');
select is(incidents(), 'contradiction', 'a failure after the success is a contradiction');
select throws_ok($$select signal('a')$$, 'MK001', null, 'a step without a signal');
select throws_ok($$select signal('nothing')$$, 'MK001', null, 'an unknown step');
select throws_ok($$select earmark.signal_saga('s', 'other', 'paid', '1')$$, 'MK002', null, 'an unknown saga');

select scene();
select is(signal('paid'), 'stored', 'an early signal is stored');
select is(signal('paid'), 'duplicate', 'once');
select is(signal('paid', '2'), 'held', 'a second can never be taken');
select is(run() || ' ' || incidents(), 'a c late_success', 'the first is taken when its step is reached');

select scene();
select signal('paid');
select run('{a}');
select is(state() || ' ' || incidents(), 'compensated late_success', 'a stored success that is never taken is held');
select scene('{"when": "$.input.never"}');
select signal('paid');
select is(run(), 'a c', 'a step that is not needed');
select is(incidents(), 'late_success', 'takes no signal either');

select scene();
select signal('paid', '1', 'failed');
select is(run() || ' ' || state(), 'a undo_a compensated', 'a failure turns the saga back');

select scene('{"timeout": 60, "on_timeout": "fail"}');
select answer('a');
select tick('60 seconds');
select is(signal('paid'), 'held', 'a signal after the deadline is late, though no sweep has run');
select is(run() || ' ' || incidents(), 'undo_a late_success', 'the saga turns back, and the payment is named');

select scene('{"timeout": 60}');
select answer('a');
select advance('60 seconds');
select is(incidents() || ' ' || state(), 'unanswered running', 'by default a timeout opens an incident');
select resolve('retry');
select is((saga()).wakes_at, earmark.clock() + '60 seconds', 'retry waits as long again');
select advance('60 seconds');
select resolve('skip');
select is(run() || ' ' || story(), 'c a:succeeded paid:done_by_hand c:succeeded', 'and skip goes on');

select scene('{"channel": "p", "compensation": "refund"}');
select signal('paid', '1', 'succeeded', '"charge 5"');
select answer('a');
select answer('c', 'failed');
select results_eq(
    $$select p ->> 'step', p #>> '{results,paid}', p ->> 'signalled' from payloads() as p$$,
    $$values ('paid', 'charge 5', 'true')$$, 'a signal that was taken is compensated'
);
select advance('5 minutes');
select is(incidents(), 'unanswered', 'with a timeout of 5 minutes');

select start_over('{}', step('a', '{"pivot": true}'), '{"name": "paid", "signal": true}');
select is(signal('paid', '1', 'failed'), 'stored', 'after the pivot, a failure');
select answer('a');
select is(incidents() || ' ' || story(), 'step_failing a:succeeded paid:awaiting_signal', 'leaves the step waiting');
select is(signal('paid', '2'), 'applied', 'for a success');
select is(state() || incidents(), 'completed', 'which closes the incident');

select finish();
rollback;
