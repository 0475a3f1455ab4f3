begin;
set local search_path = saga_test, public;
select no_plan();

select start_with(jsonb_build_array(step('a'), step('b')), step('c'));
select is(claim(), 'a b', 'a group is sent together');
select answer('b');
select is(claim(), '', 'the next step waits for all of it');
select answer('a');
select is(run(), 'c', 'and then follows');

select finish();
rollback;
