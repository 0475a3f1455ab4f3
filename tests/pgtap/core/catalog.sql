-- The interface is built so that it can be read, locked and upgraded as promised.
begin;
select no_plan();

create temporary view functions as
select
    p.oid,
    p.proname,
    p.prorettype,
    p.proretset
from pg_proc as p
where p.pronamespace = 'earmark'::regnamespace;

select is_empty('select proname from functions group by proname having count(*) > 1', 'one signature a name');
select is_empty(
    $$select proname from functions where obj_description(oid, 'pg_proc') is null$$, 'each has a comment'
);
select is_empty(
    $$
        select relname from pg_class where relnamespace = 'earmark'::regnamespace and relkind = 'v' and
        obj_description(oid, 'pg_class') is null
    $$,
    'so has each view'
);
select is_empty(
    $$select relname from pg_class where relnamespace = 'earmark'::regnamespace and relkind = 'r'$$,
    'no table is public'
);
select is_empty(
    $$
        select proname from pg_proc
        where pronamespace::regnamespace::text like 'earmark%' and prosecdef
            and not coalesce('search_path=pg_catalog, pg_temp' = any(proconfig), false)
    $$,
    'a function that runs as its owner has a pinned search_path'
);
select is_empty(
    $$
        select f.proname from functions as f inner join pg_type as t on f.prorettype = t.oid
        where t.typtype = 'c' and not f.proretset
    $$,
    'a function that returns a row returns a set, so that (f()).* runs it once'
);
select is_empty(
    $$
        select c.conname from pg_constraint as c inner join pg_class as target on c.confrelid = target.oid
        where c.connamespace = 'earmark_private'::regnamespace and target.relname in ('channels', 'prices', 'config')
            and c.conrelid::regclass::text ~ '\.(accounts|orders|reports|messages|positions)$'
    $$,
    'no foreign key points from a busy table to a row that owners share'
);

select test.finish();
rollback;
