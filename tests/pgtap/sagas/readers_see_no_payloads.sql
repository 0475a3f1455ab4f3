begin;
set local search_path = saga_test, public;
select no_plan();

select start_with(step('a'), step('b'));
select answer('a', 'succeeded', '"secret result"');
select answer('a', 'succeeded', '"secret too"');
select advance('5 minutes');
select is(
    (select (input ->> 'card') || (results ->> 'a') from earmark.saga_payloads), 'secret inputsecret result',
    'the operator''s view has the input and the results'
);
set local role earmark_reader;
select
    is_empty(
        format('select * from %s as v where v::text like ''%%secret%%''', c.oid::regclass), c.relname || ' has neither'
    )
from pg_class as c
where c.relnamespace = 'earmark'::regnamespace and c.relkind = 'v' and has_table_privilege(c.oid, 'select');
reset role;

select finish();
rollback;
