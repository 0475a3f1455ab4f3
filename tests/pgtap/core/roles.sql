-- Each role may do its own work and no other, singly or in a batch, and none can write a table.
begin;
select no_plan();

select test.set_stage();
create role stranger;
create temporary table roles as
select
    name,
    name in ('earmark_reader', 'earmark_client', 'earmark_cashier', 'earmark_venue', 'earmark_operator') as reads
from unnest(array[
    'stranger', 'earmark_reader', 'earmark_client', 'earmark_cashier', 'earmark_feed', 'earmark_venue',
    'earmark_worker', 'earmark_operator'
]) as name;

-- The refusals go first: PL/pgSQL checks the right to a call in a simple expression once a transaction,
-- whatever SET ROLE does after that.
create temporary table cases as
select
    c.name,
    c.batchable,
    c.arguments,
    r.name as caller,
    r.name in (c.role, 'earmark_operator') or (c.role = 'earmark_reader' and r.reads) as allowed
from test.valid_calls as c
cross join roles as r
order by allowed;

select is_empty(
    $$
        select caller, name, t.code, t.message
        from cases, test.attempt(test.single_call(name, arguments), caller) as t
        where t.code <> case when allowed then 'ok' else '42501' end
    $$,
    'a call works within its role, and is 42501 outside it'
);
select is_empty(
    $$
        select caller, name, t.code, t.result
        from cases, test.attempt(test.batched_call(name, arguments), caller) as t
        where batchable and case
            when allowed then t.code = 'ok' and t.result ->> 'outcome' <> 'error'
            else t.code = '42501' or t.result ->> 'detail' like '42501%'
        end is not true
    $$,
    'a batch gives nobody more, or less'
);
select is_empty(
    $$
        select r.name, view, t.code, t.message
        from roles as r,
            unnest(array[
                'accounts', 'orders', 'fills', 'positions', 'portfolios', 'leaderboard', 'prices', 'timeline',
                'incidents', 'ledger', 'held_reports', 'messages', 'settings'
            ]) as view,
            test.attempt(format('select jsonb_agg(v) from earmark.%I as v', view), r.name) as t
        where t.code <> case when r.reads then 'ok' else '42501' end and (r.name, view) <> ('earmark_feed', 'prices')
    $$,
    'the views are for the roles that read'
);
select is_empty(
    $$
        select r.name, c.oid::regclass
        from roles as r, pg_class as c
        where c.relnamespace::regnamespace::text like 'earmark%' and c.relkind in ('r', 'v')
            and has_table_privilege(r.name, c.oid, 'insert, update, delete, truncate, trigger')
    $$,
    'no role can write a table or a view'
);
select is_empty(
    $$
        select p.oid::regproc from pg_proc as p
        where p.pronamespace::regnamespace::text like 'earmark%' and has_function_privilege('stranger', p.oid, 'execute')
    $$,
    'PUBLIC may run nothing'
);
select is_empty('select from pg_roles, roles where rolname = name and rolcanlogin', 'no role can log in');
select earmark.create_channel('stock', 'participant');
select is(
    (test.attempt($$select to_jsonb(earmark.claim_messages('stock'))$$, 'earmark_worker')).code,
    'ok',
    'a worker claims from other channels'
);
select is(
    (test.attempt($$select to_jsonb(earmark.claim_messages('stock'))$$, 'earmark_venue')).code,
    '42501',
    'and a venue does not'
);

select test.finish();
rollback;
