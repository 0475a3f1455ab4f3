begin;
set local search_path = saga_test, public;
select no_plan();

select start_with(step('a'), step('b', '{"pivot": true}'), step('c', '{"max_attempts": 2}'));
select answer('a');
select is((earmark.cancel_saga('s', 'b')).state, 'running', 'a cancel is too late once the pivot is sent');
select claim();
select advance('5 minutes');
select throws_ok($$select resolve('compensate')$$, 'MK007', null, 'a silent pivot cannot be compensated');
select is(run('{c}'), 'b c', 'a later step fails');
select advance('2 seconds');
select is(run('{c}'), 'c', 'and is sent again');
select advance('1 hour');
select is(claim() || incidents(), 'step_failing', 'until max_attempts');
select throws_ok($$select resolve('compensate')$$, 'MK007', null, 'not even an operator can turn it back');
select is((earmark.cancel_saga('s', 'b')).state, 'running', 'nor can a cancel');
select resolve('retry');
select is(run(), 'c', 'retry sends it at once');
select is(state() || incidents(), 'completed', 'and it completes');

select finish();
rollback;
