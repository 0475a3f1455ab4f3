begin;
set local search_path = saga_test, public;
select no_plan();

select start_with(step('a'), step('b', '{"pivot": true}'), step('c'));
select is(run('{b}'), 'a b undo_a', 'the pivot itself may fail');
select is(state(), 'compensated', 'and the saga turns back');

select finish();
rollback;
