-- A call that waits for an upgrade inside a function would go on with the old body, against new tables and new helpers.
-- So an upgrade is preceded by a transaction that puts a gate in front of each public function. The function moves to
-- the schema earmark_gate, and one that knows nothing of the rules takes its place. That reads the table of
-- migrations, which the upgrade locks first, and only then calls whichever release is installed by that time.

-- A routine's definition, as it would be in another schema.
create function pg_temp.earmark_definition_in(routine regprocedure, schema_name text)
returns text
language sql
as $$
    select regexp_replace(pg_get_functiondef(routine), '(?<=^CREATE OR REPLACE FUNCTION )\w+', schema_name);
$$;

-- The statement by which a gate calls the routine's namesake in a schema, and returns its result.
create function pg_temp.earmark_passing_on(routine regprocedure, schema_name text)
returns text
language sql
as $$
    select format(
        case
            when p.proretset then 'return query select %4$s from %1$I.%2$I(%3$s) as result;'
            when p.prorettype = 'void'::regtype then 'perform %1$I.%2$I(%3$s);'
            else 'return %1$I.%2$I(%3$s);'
        end,
        schema_name, p.proname, pg_temp.earmark_parameters(routine),
        -- The caller expects today's columns, and the upgrade may add more.
        coalesce((
            select string_agg(format('result.%I', a.attname), ', ' order by a.attnum)
            from pg_attribute as a
            where a.attrelid = t.typrelid and a.attnum > 0 and not a.attisdropped
        ), '*')
    )
    from pg_proc as p
    join pg_type as t on t.oid = p.prorettype
    where p.oid = routine;
$$;

create function pg_temp.earmark_gate(routine regprocedure)
returns void
language plpgsql
as $$
declare
    old pg_proc;
    home text;
    moved regprocedure;
    grantee regrole;
begin
    select * into old from pg_proc as p where p.oid = routine;
    home := old.pronamespace::regnamespace::text;
    execute pg_temp.earmark_definition_in(routine, 'earmark_gate');
    moved := regexp_replace(routine::text, '^\w+', 'earmark_gate')::regprocedure;
    execute format('revoke all on function %s from public', moved);
    if not old.prosecdef then
        perform pg_temp.earmark_copy_grants(old.proacl, moved);
        for grantee in select a.grantee from aclexplode(old.proacl) as a where a.grantee <> 0 loop
            execute format('grant usage on schema earmark_gate to %s', grantee);
        end loop;
    end if;

    -- Volatile, so that what follows the wait sees what the upgrade wrote.
    execute format(
        'create or replace function %I.%I(%s) returns %s %s language plpgsql volatile %s'
        ' set search_path = pg_catalog, pg_temp as %L',
        home, old.proname, pg_get_function_arguments(routine), pg_get_function_result(routine),
        case when old.proretset then 'rows ' || old.prorows end, case when old.prosecdef then 'security definer' end,
        format($body$
#variable_conflict use_column
begin
    -- Earmark's gate: an upgrade is under way, or has failed. `earmark migrate` takes this away.
    perform earmark.schema_version();
    if to_regnamespace('earmark_gate') is not null then
        %s
    elsif current_setting('transaction_isolation') = 'read committed' then
        %s
    else
        raise exception 'Earmark was upgraded after this transaction took its snapshot'
            using errcode = 'serialization_failure', hint = 'Run the transaction again.';
    end if;
end;
$body$, pg_temp.earmark_passing_on(routine, 'earmark_gate'), pg_temp.earmark_passing_on(routine, home))
    );
end;
$$;

create temporary view earmark_gated as
select
    p.oid::regprocedure as routine,
    p.pronamespace::regnamespace::text as home
from pg_catalog.pg_proc as p
where
    p.pronamespace::regnamespace::text in ('earmark', 'earmark_paper')
    and p.prosrc like '%-- Earmark''s gate:%';

create function pg_temp.earmark_restore_gated()
returns void
language plpgsql
as $$
declare
    gated record;
begin
    for gated in select * from pg_temp.earmark_gated loop
        execute pg_temp.earmark_definition_in(
            regexp_replace(gated.routine::text, '^\w+', 'earmark_gate')::regprocedure, gated.home
        );
    end loop;
end;
$$;

create function pg_temp.earmark_drop_gate()
returns void
language plpgsql
as $$
declare
    routine regprocedure;
begin
    for routine in select p.oid from pg_proc as p where p.pronamespace = to_regnamespace('earmark_gate') loop
        execute format('drop function %s', routine);
    end loop;
    drop schema if exists earmark_gate;
end;
$$;

-- Before an upgrade. Nothing waits at the gate until the upgrade locks it.
create procedure pg_temp.earmark_put_up_gate(release text)
language plpgsql
set search_path = pg_catalog, pg_temp
set check_function_bodies = off
set standard_conforming_strings = on
set client_min_messages = warning
set lock_timeout = '5min'
as $$
declare
    default_privileges text[];
    statement text;
begin
    perform pg_temp.earmark_take_turn();
    if to_regproc('earmark.schema_version') is null or pg_temp.earmark_is_installed() then
        return;
    end if;
    perform pg_temp.earmark_refuse_mismatch(release);
    default_privileges := pg_temp.earmark_suspend_default_privileges();
    create schema if not exists earmark_gate;
    comment on schema earmark_gate is 'Earmark''s public functions, for the time of an upgrade.';
    -- Views call clock(), and whoever reads one is held up by the view's own lock.
    perform pg_temp.earmark_gate(p.oid)
    from pg_proc as p
    where p.pronamespace::regnamespace || '.' || p.proname in (select unnest(f.defines) from pg_temp.earmark_files as f)
        and p.pronamespace::regnamespace::text in ('earmark', 'earmark_paper')
        and obj_description(p.oid, 'pg_proc') is not null
        and p.prokind = 'f' and p.provolatile <> 'i' and p.proname not in ('schema_version', 'clock')
        and p.oid not in (select g.routine from pg_temp.earmark_gated as g);
    foreach statement in array default_privileges loop
        execute statement;
    end loop;
end;
$$;

-- After an upgrade that failed. Calls that are in the gate at this moment still need its schema.
create procedure pg_temp.earmark_take_down_gate()
language plpgsql
set search_path = pg_catalog, pg_temp
set check_function_bodies = off
set standard_conforming_strings = on
set lock_timeout = '5min'
as $$
begin
    perform pg_temp.earmark_take_turn();
    perform pg_temp.earmark_restore_gated();
end;
$$;

-- After either end: drops what only the calls in flight still needed. They need it just to find their way in, so a
-- transaction that lasts for longer than five seconds is not waited for.
create procedure pg_temp.earmark_tidy()
language plpgsql
set search_path = pg_catalog, pg_temp
set client_min_messages = warning
set lock_timeout = '5min'
as $$
declare
    open_before text[];
begin
    perform pg_temp.earmark_take_turn();
    if exists (select from pg_temp.earmark_gated)
        or to_regnamespace('earmark_gate') is null and not exists (select from pg_temp.earmark_forwarders) then
        return;
    end if;
    open_before := pg_temp.earmark_open_transactions();
    for attempt in 1..500 loop
        exit when not open_before && pg_temp.earmark_open_transactions();
        perform pg_sleep(0.01);
    end loop;
    perform pg_temp.earmark_drop_gate();
    perform pg_temp.earmark_drop_unused_forwarders();
end;
$$;
