-- Removes Earmark and its data from one database. Roles belong to the whole cluster, and stay.
set local search_path = pg_catalog, pg_temp;
set local client_min_messages = warning;
set local lock_timeout = '10s';

do $$
declare
    schemas constant text[] := array['earmark', 'earmark_private', 'earmark_paper', 'earmark_gate'];
    ours constant text := '^(' || array_to_string(schemas, '|') || ')(\.|$)';
    dependants text;
    advice text;
begin
    perform pg_advisory_xact_lock(x'6561726d61726b'::bigint);
    if to_regnamespace('earmark_router') is not null then
        raise exception 'database % is a router, which holds no data', current_database()
            using errcode = 'MK007', hint = 'Drop the database, and remove Earmark from each node.';
    end if;

    select string_agg(distinct regexp_replace(
        pg_describe_object(d.classid, d.objid, d.objsubid), '^rule _RETURN on ', ''), ', ')
    into dependants
    from pg_depend as d
    where d.deptype = 'n'
        and (pg_identify_object_as_address(d.refclassid, d.refobjid, 0)).object_names[1] ~ ours
        and (pg_identify_object_as_address(d.classid, d.objid, 0)).object_names[1] !~ ours;
    if dependants is not null then
        raise exception 'Earmark was not removed, because these depend on it: %', dependants
            using errcode = 'MK007', hint = 'Drop or change them first.';
    end if;

    begin
        if to_regproc('earmark.unschedule_sweep') is not null then
            perform earmark.unschedule_sweep();
        end if;
    exception when sqlstate 'MK007' then
        get stacked diagnostics advice = pg_exception_hint;
        raise warning 'pg_cron cannot be reached from here. If the sweep was scheduled, run in its database: %',
            coalesce(substring(advice from 'select cron\..*'), advice)
            using errcode = 'MK007';
    end;
    -- Nothing outside these schemas depends on them, so this reaches only what is inside.
    execute format('drop schema if exists %s cascade', array_to_string(schemas, ', '));
end;
$$;
