begin;
set local search_path = saga_test, public;
select no_plan();

create function figure(name text, of jsonb) returns numeric language sql as $$
    select m.value from earmark.metrics as m where m.metric = name and m.labels = of;
$$;

select start_with(step('a', '{"max_attempts": 2}'), step('b'));
select earmark.define_saga('t', '[{"name": "rest", "sleep": 3600}]');
select earmark.start_saga('t', 'b');
select tick('3 seconds');
select run('{b,undo_a}');
select advance('2 seconds');
select run('{undo_a}');
select is((saga()).waiting_for, 'a person: compensation_failing on a', 'a saga that has given up says so');
select is(figure('sagas_by_name', '{"saga": "s", "state": "compensating"}'), 1::numeric, 'live sagas go by name');
select is(figure('saga_steps_open', '{"saga": "t", "step": "rest"}'), 1::numeric, 'and by step');
select is(figure('saga_step_latency_median_seconds', '{"saga": "s", "step": "a"}'), 3::numeric, 'so does latency');

select resolve('skip');
select advance('2 hours');
select is(figure('sagas_by_name', '{"saga": "s", "state": "compensated"}'), 1::numeric, 'finished sagas go by name');
select is(figure('sagas_by_name', '{"saga": "t", "state": "completed"}'), 1::numeric, 'each by its own');
select is(figure('failed_compensations_total', '{"saga": "s", "step": "a"}'), 2::numeric, 'failed compensations last');
select is(
    figure('saga_incidents_total', '{"saga": "s", "step": "a", "kind": "compensation_failing"}'), 1::numeric,
    'and so do the calls for a person'
);

select finish();
rollback;
