begin;
set local search_path = saga_test, public;
select no_plan();

select start_with(step('a'), step('b'), step('c', '{"pivot": true}'));
select answer('a');
select claim();
select advance('5 minutes');
select is((earmark.cancel_saga('s', 'b')).state, 'compensating', 'a cancel turns the saga back');
select is(incidents(), '', 'nobody waits for the withdrawn step');
select is((earmark.cancel_saga('s', 'b')).reason, 'cancelled', 'a repeat changes nothing');
select is(run(), 'undo_b undo_a', 'the step of unknown outcome is undone too');
select earmark.start_saga('s', 'other');
select is((earmark.cancel_saga('s', 'other')).state, 'compensated', 'with nothing delivered, it ends at once');
select throws_ok($$select earmark.cancel_saga('s', 'nobody')$$, 'MK002', null, 'an unknown saga is not found');

select finish();
rollback;
