begin;
set local search_path = saga_test, public;
select no_plan();

create function redact() returns timestamptz language sql as $$
    select redacted_at from earmark.redact_saga('s', 'b', 'asked for');
$$;

select start_over(
    '{"to": "secret"}', step('a'), jsonb_build_array(step('b'), '{"name": "paid", "signal": true}'::jsonb)
);
select throws_ok('select redact()', 'MK007', null, 'a live saga cannot be redacted');
select answer('a', 'succeeded', '"secret"');
select claim();
select signal('paid', '1', 'failed', '"secret"');
select run();
select answer('a', 'failed');
select throws_ok('select redact()', 'MK007', null, 'nor one with an open incident');
select resolve('dismiss');
select is(redact(), earmark.clock(), 'a finished one can');
select tick('1 hour');
select is(redact(), earmark.clock() - '1 hour'::interval, 'once');
select is(note, 'looked into it', 'what an operator did, and why, stays on record') from earmark.incidents;

select is(state, 'compensated', 'a repeated start does not raise')
from earmark.start_saga('s', 'b', '{"to": "secret"}');
select is(claim(), '', 'or run again');
select is(answer('a', 'succeeded', '"secret"'), 'duplicate', 'a repeated answer is known');
select is(signal('paid', '1', 'failed', '"secret"'), 'duplicate', 'and a repeated signal');
select is(answer('a', 'failed'), 'held', 'and a held answer');
select is(incidents(), '', 'none opens an incident');
select answer('b', 'succeeded', '"secret"');
select signal('paid', '2', 'succeeded', '"secret"');
select is(incidents(), 'late_success late_success', 'a late success still does');
select is_empty(
    $$select * from earmark.saga_payloads as p, earmark.saga_signals as s where (p, s)::text like '%secret%'$$,
    'and brings nothing back'
);

select start_over('{}', step('a'));
select run();
select advance('9 years');
select is((saga()).redacted_at, null, 'by default nothing is forgotten');
select earmark.configure('saga_retention', '30 days');
select is(verdict, 'ok', 'setting a retention makes no sweep late')
from earmark.health
where check_name = 'overdue_deadlines';
select earmark.start_saga('s', id) from unnest(array['troubled', 'young']) as id;
select earmark.reply(message_id, 'succeeded') from earmark.claim_messages('p');
select earmark.reply(message_id, 'failed') from earmark.saga_steps
where business_id = 'troubled';
select is(incidents(), 'contradiction', 'one of them has an incident');
select earmark.start_saga('s', 'live');
create function redacted() returns text language sql as $$
    select string_agg(business_id, ' ' order by business_id) from earmark.sagas where redacted_at is not null;
$$;
select advance('29 days');
select is(redacted(), 'b', 'the sweep redacts what finished longer ago');
select advance('1 day');
select is(redacted(), 'b young', 'but waits for incidents');
select resolve('dismiss');
select earmark.configure('saga_retention', 'never');
select advance('1 day');
select is(redacted(), 'b young', 'never turns it off');
select is(value, 3::numeric, 'the counts stay right')
from earmark.metrics
where metric = 'sagas' and labels ->> 'state' = 'completed';

select finish();
rollback;
