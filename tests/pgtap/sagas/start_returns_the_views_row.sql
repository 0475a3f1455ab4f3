begin;
set local search_path = saga_test, public;
select no_plan();

select set_up();
select earmark.define_saga('step', jsonb_build_array(step('a'), step('b')));
select earmark.define_saga('group', to_jsonb(array[array[step('a', '{"when": "$.input.no"}'), step('b')]]));
select earmark.define_saga('nothing to do', jsonb_build_array(step('a', '{"when": "$.input.no"}')));

create temporary table started as
select earmark.start_saga(d.name, 'b') as saga from earmark.saga_definitions as d;

select bag_eq('select (saga).* from started', 'select * from earmark.sagas', 'a new saga''s row is the view''s');
select results_eq(
    'select (saga).state, (saga).current_step from started order by (saga).name',
    $$values ('running', 'b' collate "C"), ('completed', null), ('running', 'a')$$,
    'also where steps are not needed'
);
select claim();
select is((earmark.start_saga('step', 'b')).attempt, 1, 'a repeat returns the present row');

select finish();
rollback;
