begin;
set local search_path = saga_test, public;
select no_plan();

select start_with(step('a'));
select answer('a', 'succeeded', '{"n": 1}');
select advance('10 years');
select is(answer('a', ' Succeeded', '{"n": 1.0}'), 'duplicate', 'a repeat is known for ever');
select is(answer('a', 'succeeded', '{"n": 2}'), 'held', 'another result is held');
select is(answer('a', 'failed'), 'held', 'so is another outcome');
select is(state() || ' ' || incidents(), 'completed contradiction', 'the first answer stands');
select is((select count(*) from earmark.held_replies), 2::bigint, 'both are kept');
select resolve('dismiss');
select is(answer('a', 'failed') || incidents(), 'held', 'a repeat does not reopen what was dismissed');
select throws_ok($$select earmark.reply(gen_random_uuid(), 'failed')$$, 'MK002', null, 'an unknown id');
select throws_ok($$select earmark.reply(null, 'failed')$$, 'MK001', null, 'no id');
select throws_ok($$select answer('a', 'maybe')$$, 'MK001', null, 'an unknown outcome');
select throws_ok($$select answer('a', 'failed', to_jsonb(repeat('x', 1048576)))$$, 'MK006', null, 'a huge result');

select finish();
rollback;
