begin;
set local search_path = saga_test, public;
select no_plan();

select start_with(step('a'), step('b'));
select is(state(), 'running', 'a new saga is running');
select is(
    (select payload - 'saga_id' - 'idempotency_key' from earmark.claim_messages('p')),
    '{"saga": "s", "business_id": "b", "step": "a", "phase": "forward", "results": {}, "context": null,
      "input": {"amount": 150, "card": "secret input"}}',
    'only the first step is sent'
);
select is(answer('a', 'succeeded', '{"n": 1}'), 'applied', 'its answer is applied');
select results_eq(
    $$select key = (saga()).saga_id, kind, payload -> 'results' from earmark.claim_messages('p')$$,
    $$values (true, 'b', '{"a": {"n": 1}}'::jsonb)$$,
    'the next step has the results so far'
);
select answer('b');
select is(state(), 'completed', 'the last answer completes it');
select is((saga()).finished_at, earmark.clock(), 'at that moment');
select is_empty('select * from earmark.messages', 'and the outbox is empty');

select finish();
rollback;
