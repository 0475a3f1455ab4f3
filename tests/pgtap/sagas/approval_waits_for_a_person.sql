begin;
set local search_path = saga_test, public;
select no_plan();

select start_with(step('a'), step('approve', '{"compensation": null, "timeout": "3 days"}'), step('c'));
select answer('a');
select claim();
select earmark.extend_lease(id('approve'), '3 days');
select advance('2 days');
select is(state() || claim() || incidents(), 'running', 'it is asked once, and is not late');
select answer('approve', 'failed');
select is(run(), 'undo_a', 'a refusal compensates');

select finish();
rollback;
