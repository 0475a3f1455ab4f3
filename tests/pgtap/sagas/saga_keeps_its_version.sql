begin;
set local search_path = saga_test, public;
select no_plan();

select start_with(step('a'), step('b'));
select is(
    earmark.define_saga('s', jsonb_build_array(step('a', '{"timeout": 300}'), step('b'))), 1,
    'the same steps, however written, are the same version'
);
select is(earmark.define_saga('s', jsonb_build_array(step('x'))), 2, 'other steps are a new one');
select is(run(), 'a b', 'a saga under way keeps its steps');
select is(
    (earmark.start_saga('s', 'b', '{"card": "secret input", "amount": 150}')).saga_id, (saga()).saga_id,
    'a repeated start returns the first saga'
);
select is(claim(), '', 'and sends nothing');
select throws_ok($$select earmark.start_saga('s', 'b')$$, 'MK003', null, 'another input is a conflict');
select is((earmark.start_saga('s', 'new')).current_step, 'x', 'a new saga takes the new steps');
select throws_ok($$select earmark.start_saga('t', 'b')$$, 'MK002', null, 'an unknown name');
select throws_ok($$select earmark.start_saga('s', '')$$, 'MK001', null, 'an empty business_id');
select run();
select throws_ok($$select earmark.drop_channel('p')$$, 'MK007', null, 'a channel in use cannot be dropped');

select finish();
rollback;
