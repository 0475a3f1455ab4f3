begin;
set local search_path = saga_test, public;
select no_plan();

select start_with(step('a'), step('b'), step('c', '{"pivot": true}'));
select earmark.claim_messages('p', lease => '1 day');
select advance('5 minutes');
select resolve('retry');
select is(claim(), 'a', 'retry delivers at once');
select advance('5 minutes');
select is(incidents(), 'unanswered', 'and the timeout starts anew');
select resolve('skip');
select is(story(), 'a:done_by_hand b:queued', 'skip carries on');
select is(answer('a', 'succeeded', '{"n": 1}'), 'duplicate', 'a late success agrees with it');
select claim();
select advance('5 minutes');
select resolve('compensate');
select is(run(), 'undo_b undo_a', 'compensate undoes the unknown step too');
select is(state() || incidents(), 'compensated', 'and ends it');

select finish();
rollback;
