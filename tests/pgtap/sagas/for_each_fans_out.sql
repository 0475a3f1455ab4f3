begin;
set local search_path = saga_test, public;
select no_plan();

create function scene(more jsonb default '{}', input jsonb default '{"lines": ["x", "y", "z"], "to": "me"}')
returns void language sql as $$
    select start_over(input, step('a'), step('pack', '{"for_each": "$.input.lines[*]"}' || more), step('c'));
    select answer('a', 'succeeded', '0');
$$;

select scene('{"with": {"sku": "$.item", "line": "$.index", "to": "$.input.to", "n": 1}}');
select results_eq(
    $$select kind, payload - '{saga,saga_id,business_id,input,context,idempotency_key}'::text[]
    from earmark.claim_messages('p', 1)$$,
    $$values ('pack', '{"step": "pack[0]", "phase": "forward", "item": "x", "index": 0, "results": {"a": 0},
        "with": {"sku": "x", "line": 0, "to": "me", "n": 1}}'::jsonb)$$,
    'each item has a message and a name of its own'
);
select is(count(distinct payload -> 'idempotency_key'), 3::bigint, 'and a key') from earmark.messages;
select answer_to('pack[2]', 'succeeded', '"Z"');
select answer_to('pack[0]', 'succeeded', '"X"');
select is(outbox(), 'pack[1]', 'the step waits for all of them');
select answer_to('pack[1]', 'succeeded', 'null');
select is(p -> 'results', '{"a": 0, "pack": ["X", null, "Z"]}', 'later steps get an array, in order')
from payloads() as p;
select is(results, '{"a": 0, "pack": ["X", null, "Z"]}', 'and so do operators') from earmark.saga_payloads;
select answer('c', 'failed');
select results_eq(
    $$select p ->> 'step', p ->> 'phase', p -> 'results', p #>> '{with,sku}' from payloads() as p$$,
    $$values ('pack[2]', 'compensation', '{"a": 0, "pack[2]": "Z"}'::jsonb, 'z')$$,
    'the last item is undone first, with its own result and arguments'
);
select answer_to('pack[2]');
select is(run() || ' ' || state(), 'undo_pack undo_pack undo_a compensated', 'and then the others');
select is_empty('select * from earmark_private.saga_tasks', 'a finished saga keeps no items');

select scene('{"max_parallel": 2}', '{"lines": [0, 1, 2, 3, 4, 5]}');
select is(outbox(), 'pack[0] pack[1]', 'max_parallel limits the items under way');
select claim();
select answer_to('pack[1]');
select is(outbox(), 'pack[0] pack[2]', 'each success lets the next one go');
select answer_to('pack[2]', 'failed');
select is((saga()).failed_step || ' ' || outbox(), 'pack[2] undo_pack[1]', 'a failed item turns the saga back');
select answer_to('pack[1]');
select is(p -> 'results', '{"a": 0}', 'an item of unknown outcome is undone without a result') from payloads() as p;
select answer_to('pack[0]');
select is(run(), 'undo_a', 'the failed item and those never sent are not');

select scene();
select claim();
create temporary table sent as select
    step,
    message_id
from earmark.saga_messages;
select earmark.cancel_saga('s', 'b');
select earmark.reply(message_id, 'failed') from sent
where step = 'pack[2]';
select is(outbox(), 'undo_pack[1]', 'a late failure withdraws its item''s unclaimed compensation');
select earmark.reply(message_id, 'succeeded', to_jsonb(step)) from sent
where step in ('pack[0]', 'pack[1]');
select is(p -> 'results', '{"a": 0, "pack[1]": "pack[1]"}', 'a late result reaches one') from payloads() as p;
select answer_to('pack[1]');
select is(p -> 'results', '{"a": 0, "pack[0]": "pack[0]"}', 'and one that is yet to be sent') from payloads() as p;
select is(incidents(), '', 'with no incident');

select scene(input => jsonb_build_object('lines', array_fill(0, array[101])));
select is(count(*), 100::bigint, 'by default 100 items are under way') from earmark.messages;
select scene(input => '{"lines": []}');
select is(story(), 'a:succeeded pack:not_needed c:queued', 'with no item it is not needed');
select scene(input => jsonb_build_object('lines', array_fill(0, array[10001])));
select is(incidents() || outbox(), 'bad_step', 'more than 10,000 items send nothing');

select scene('{"max_parallel": 1, "timeout": 60, "on_timeout": "fail"}');
select advance('50 seconds');
select answer_to('pack[0]');
select advance('50 seconds');
select is(state(), 'running', 'each item has its own time');
select advance('10 seconds');
select is((saga()).failed_step || ' ' || outbox(), 'pack[1] undo_pack[0]', 'and its own deadline');

select start_over(
    '{"lines": [0, 1]}', step('a', '{"pivot": true}'),
    step('mail', '{"for_each": "$.input.lines[*]", "max_attempts": 1}')
);
select answer('a');
select answer_to('mail[0]', 'failed');
select answer_to('mail[1]', 'failed');
select results_eq(
    'select saga, business_id, step from earmark.incidents order by step',
    $$values ('s' collate "C", 'b' collate "C", 'mail[0]' collate "C"), ('s', 'b', 'mail[1]')$$,
    'after the pivot each item fails by itself, and its incident names it'
);
select resolve('retry');
select resolve('skip');
select is(p -> 'item', '0', 'a retry has the same item') from payloads() as p;
select answer_to('mail[0]', 'succeeded', '5');
select is(results -> 'mail', '[5, {}]', 'and an item done by hand has {}') from earmark.saga_payloads;

select finish();
rollback;
