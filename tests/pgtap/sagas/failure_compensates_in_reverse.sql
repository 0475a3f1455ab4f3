begin;
set local search_path = saga_test, public;
select no_plan();

select start_with(step('a'), step('b', '{"compensation": null}'), step('c'), step('d'), step('e'));
select answer('a');
select answer('b');
select answer('c');
select answer('d', 'failed');
select is(state(), 'compensating', 'a failure turns the saga back');
select is(
    (
        select payload -> 'failure' from earmark.claim_messages('p')
        where payload ->> 'phase' = 'compensation'
    ),
    '{"reason": "failed", "step": "d", "error": "it broke", "result": {}}', 'a compensation is told why'
);
select answer('undo_c');
select is(run(), 'undo_a', 'a step with no compensation is passed over, and the failed one is not undone');
select is(state(), 'compensated', 'then it is compensated');
select is(
    story(), 'a:succeeded b:succeeded c:succeeded d:failed undo_c:succeeded undo_a:succeeded', 'the history remains'
);

select finish();
rollback;
