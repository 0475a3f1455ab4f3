-- A huge number is its call's error, wherever it stands. Each array here would be over 1 GB as text, which the
-- server refuses with 54000, so the right error shows that nothing wrote it out.
begin;
select no_plan();

select test.set_stage();

create table test.bulk as
select
    b.shown,
    b.value::jsonb as value
from (
    values
    ('an array', '[' || repeat('1e131071,', 9000) || '1]'),
    ('an object', '{"a": [' || repeat('0e-16383,', 70000) || '1]}'),
    ('a number of more than 400 digits', '-1e131071'),
    ('a number of more than 400 digits', '1e-16383')
) as b (shown, value);

select is_empty(
    $$
        select c.name, argument, bulk.shown, left(b.detail, 200)
        from test.valid_calls as c
        cross join unnest((
            select p.proargnames || 'call'::text from pg_proc as p
            where p.proname = c.name and p.pronamespace = 'earmark'::regnamespace
        )) as argument
        cross join test.bulk
        cross join earmark.batch(
            jsonb_build_array(c.arguments || jsonb_build_object('call', c.name, argument, bulk.value))
        ) as b
        where c.batchable and (
            b.detail like case argument
                when 'venue_options' then 'MK006: venue_options %'
                else format('MK001: %s must be %%, got %s', argument, bulk.shown)
            end
        ) is not true
        limit 1
    $$,
    'in any argument of any call'
);

select is(b.detail, 'MK001: a call must be a JSON object, got ' || bulk.shown, bulk.shown || ' in place of a call')
from test.bulk
cross join earmark.batch(jsonb_build_array(bulk.value)) as b
where bulk.shown <> 'an object';

select test.refuses(
    $$earmark.batch((select value from test.bulk where shown = 'an object'))$$, 'MK001', 'in place of the calls'
);

select results_eq(
    $$
        select b.outcome from test.bulk, earmark.batch((
            select jsonb_agg(c.arguments || jsonb_build_object('call', c.name) || case n
                when 1 then jsonb_build_object('account_id', bulk.value) when 3 then jsonb_build_object('price', bulk.value)
                when 5 then jsonb_build_object('call', bulk.value) else '{}'
            end order by n)
            from test.valid_calls as c, generate_series(1, 5) as n
            where c.name = 'report_fill'
        )) as b
        where bulk.shown = 'an array'
    $$,
    array['error', 'applied', 'error', 'duplicate', 'error'],
    'in a run of fills, whose others are booked'
);

select test.finish();
rollback;
