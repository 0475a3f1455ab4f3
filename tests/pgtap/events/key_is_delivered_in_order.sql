begin;
set local search_path = saga_test, public;
select no_plan();

select set_up();
select earmark.create_channel('c', 'subscriber', '{t}');
select earmark.publish_event('t', 'k', n::text, jsonb_build_object('n', n)) from generate_series(1, 40) as n;
select earmark.publish_event('t', 'other', '1', '{"n": 0}');
select throws_ok(
    $$select earmark.ack_message(message_id) from earmark.messages where key = 'other'$$, 'MK007', null,
    'an event is claimed before it is acknowledged'
);
create temporary table heads as select
    message_id,
    key,
    payload
from earmark.claim_messages('c');
select results_eq(
    $$select key, payload ->> 'n' from heads$$, $$values ('k', '1'), ('other', '0')$$, 'one is in flight a key'
);
select is(claim('c'), '', 'the others wait');
select advance('10 seconds');
select results_eq(
    $$select message_id, attempt from earmark.claim_messages('c', key => 'k')$$,
    $$select message_id, 2 from heads where key = 'k'$$, 'after the lease the same event comes again'
);
select is((select bool_and(earmark.ack_message(message_id)) from heads), true, 'an acknowledgement is taken');
select is((select bool_or(earmark.ack_message(message_id)) from heads), false, 'once');
select is(drain('c', 'n'), (select string_agg(n::text, ' ') from generate_series(2, 40) as n), 'the rest follow');

select finish();
rollback;
