-- Runs last, over all that the other files define.

-- A plan that was cached while a table was empty must stay right as the table grows, and the outbox and
-- the deadlines are empty most of the time. Every statement has an index made for it, so the planner is
-- told to use it, once. (A plain index scan also marks a queue's dead entries; a bitmap scan does not.)
do $$
declare
    routine regprocedure;
begin
    for routine in
        select p.oid
        from pg_proc as p
        where p.pronamespace::regnamespace::text in ('earmark', 'earmark_private', 'earmark_paper')
            and p.prosecdef and p.provolatile = 'v'
    loop
        execute format(
            'alter function %s set enable_seqscan = off set enable_bitmapscan = off set jit = off'
            ' set plan_cache_mode = force_generic_plan', routine
        );
    end loop;
end;
$$;

do $$
declare
    schema_name text;
begin
    for schema_name in
        select n.nspname from pg_namespace as n where n.nspname in ('earmark', 'earmark_private', 'earmark_paper')
    loop
        execute format('revoke all on all routines in schema %I from public', schema_name);
    end loop;
end;
$$;

select earmark_private.refresh_config();
