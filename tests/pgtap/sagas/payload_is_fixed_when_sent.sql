begin;
set local search_path = saga_test, public;
select no_plan();

select start_with(step('a'), jsonb_build_array(step('b'), step('c')));
select answer('a', 'succeeded', '1');
create temporary table first_delivery as
select payload from earmark.claim_messages('p')
where kind = 'c';
select is(payload -> 'results', '{"a": 1}', 'a step has the results before it') from first_delivery;

select answer('b', 'succeeded', '2');
select advance('1 minute');
select is(payload, (select f.payload from first_delivery as f), 'a later result does not change its payload')
from earmark.messages;
select results_eq(
    $$select payload from earmark.claim_messages('p')$$, 'select payload from first_delivery', 'at any delivery'
);

update earmark_private.sagas set result_bytes = 240 * 1048576;
select throws_ok(
    $$select answer('c', 'succeeded', '3')$$, 'MK006', null, 'a result that no payload could hold is refused'
);

select finish();
rollback;
