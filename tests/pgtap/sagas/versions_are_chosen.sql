begin;
set local search_path = saga_test, public;
select no_plan();

select set_up();
create function define(name text, restore boolean default false) returns integer language sql as $$
    select earmark.define_saga('s', jsonb_build_array(step(name)), restore);
$$;

select define('old');
select define('new');
select is(define('old'), 1, 'an older deployment that starts again gets its own version');
select is(current_step, 'new', 'and the newest stays') from earmark.start_saga('s', '1');
select is(current_step, 'old', 'a start may name its version') from earmark.start_saga('s', '2', version => 1);
select is(definition_version, 1, 'which is no part of a repeat')
from earmark.start_saga('s', '2', version => 7, context => '{"a": 1}');
select throws_ok($$select earmark.start_saga('s', '3', version => 7)$$, 'MK002', null, 'an unknown version');
select is(define('old', restore => true), 3, 'restore adds the steps as a new version');
select is(define('old', restore => true), 3, 'once');
select is(define('old'), 3, 'the highest equal version counts');

select earmark.create_channel('gone', 'participant');
select earmark.define_saga('t', '[{"name": "a", "channel": "gone"}]');
select earmark.define_saga('t', '[{"name": "a", "channel": "p"}]');
select earmark.drop_channel('gone');
select throws_like(
    $$select earmark.start_saga('t', '1', version => 1)$$, '%channel "gone" does not exist',
    'a version whose channel is gone cannot start'
);

select run();
select earmark.start_saga('s', 'b', context => '{"traceparent": "00-1"}');
select is(p -> 'context', '{"traceparent": "00-1"}', 'the context is in a step''s payload') from payloads() as p;
select earmark.cancel_saga('s', 'b');
select is(p -> 'context', '{"traceparent": "00-1"}', 'and in a compensation''s') from payloads() as p;
select throws_ok($$select earmark.start_saga('s', '4', context => '"00-1"')$$, 'MK001', null, 'it is an object');

select finish();
rollback;
