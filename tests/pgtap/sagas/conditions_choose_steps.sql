begin;
set local search_path = saga_test, public;
select no_plan();

select start_with(
    step('a', '{"when": "$.input.amount > 100"}'),
    step('b', '{"when": "$.input.amount > 200"}'),
    step('c', '{"when": "$.results.a.express"}'),
    step('d', '{"when": "$.results.a.gift"}'),
    step('e', '{"when": "$.results.a.gift ? (@ == false)"}'),
    step('f', '{"when": "strict $.input.missing > 1"}'),
    step('g', '{"when": "$.results.a.day.datetime() < $.results.a.at.datetime()"}'),
    step('h')
);
select answer(
    'a', 'succeeded', '{"express": true, "gift": false, "day": "2030-01-01", "at": "2030-01-02 00:00:00+01"}'
);
select is(run('{h}'), 'c e h undo_e undo_c undo_a', 'a step whose condition does not hold is neither run nor undone');
select is((
    select state from earmark.saga_steps
    where step = 'b'
), 'not_needed', 'the history says so');
select earmark.define_saga('empty', jsonb_build_array(step('a', '{"when": "false"}')));
select is((earmark.start_saga('empty', 'b')).state, 'completed', 'a saga with nothing to do is complete');
select earmark.define_saga('any', jsonb_build_array(step('a', '{"when": "$.input[*].fragile"}')));
select is(
    (earmark.start_saga('any', 'one', '[{"fragile": false}, {"fragile": true}]')).state, 'running',
    'of several values, any one will do'
);
select is(
    (earmark.start_saga('any', 'none', '[{"fragile": false}, {"fragile": null}]')).state, 'completed',
    'and one is needed'
);

select finish();
rollback;
