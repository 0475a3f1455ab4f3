begin;
set local search_path = saga_test, public;
select no_plan();

select start_with(step('a'), jsonb_build_array(step('b'), step('c'), step('d'), step('e'), step('f')));
select answer('a');
select earmark.claim_messages('p', 4);
select answer('c');
select answer('d', 'failed');
select is(run(), 'undo_e undo_c undo_b undo_a', 'delivered steps are undone, and one never claimed is not');
select is(answer('b'), 'applied', 'a late answer is recorded');
select is(answer('b'), 'duplicate', 'once');
select is(answer('f'), 'held', 'a success that nothing undid is held');
select is(state() || ' ' || incidents(), 'compensated late_success contradiction', 'for a person to look at');

select finish();
rollback;
