begin;
set local search_path = saga_test, public;
select no_plan();

select start_with(jsonb_build_array(step('a'), step('b'), step('c'), step('d')));
select claim();
select earmark.cancel_saga('s', 'b');
select answer('d', 'failed');
select answer('b', 'failed');
select answer('c', 'succeeded', '{"hold": 7}');
select results_eq(
    $$select kind, payload #>> '{results,c,hold}' from earmark.claim_messages('p')$$, $$values ('undo_c', '7')$$,
    'a late failure withdraws an unclaimed compensation, and a late result reaches one'
);
select answer('undo_c');
select is(run(), 'undo_a', 'a step that turned out to have failed is not undone');

select finish();
rollback;
