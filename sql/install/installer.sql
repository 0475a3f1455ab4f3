-- The installer lives in pg_temp, and is gone when the script ends. The script first loads Earmark's files
-- into a table, and then installs them in one call, so no lock is held across a round trip to the client.

create temporary table earmark_files (
    ordinal integer generated always as identity,
    path text not null,
    stage text not null check (stage in ('migration', 'definitions', 'hardening')),
    migration integer,
    checksum text not null,
    defines text[] not null,
    body text not null
);

-- Earmark's routines and views. `written_by` changes when one is defined again.
create temporary view earmark_objects as
select
    o.kind,
    o.id,
    n.nspname::text as schema_name,
    n.nspname || '.' || o.short_name as full_name,
    o.identity,
    o.acl,
    o.written_by
from (
    select
        'routine' as kind,
        p.oid as id,
        p.pronamespace as namespace,
        p.proname as short_name,
        p.oid::regprocedure::text as identity,
        p.proacl as acl,
        p.xmin::text as written_by
    from pg_catalog.pg_proc as p
    union all
    select
        'view' as kind,
        c.oid as id,
        c.relnamespace as namespace,
        c.relname as short_name,
        c.oid::regclass::text as identity,
        c.relacl as acl,
        r.xmin::text as written_by
    from pg_catalog.pg_class as c
    inner join pg_catalog.pg_rewrite as r on c.oid = r.ev_class and r.rulename = '_RETURN'
    where c.relkind = 'v'
) as o
inner join pg_catalog.pg_namespace as n on o.namespace = n.oid
where n.nspname in ('earmark', 'earmark_private', 'earmark_paper');

create temporary table earmark_before (like pg_temp.earmark_objects);

-- What the previous install defined, and this one has not defined again so far.
create temporary view earmark_left_over as
select
    o.kind,
    o.id,
    o.schema_name,
    b.full_name,
    o.identity,
    o.acl,
    o.full_name <> b.full_name as set_aside
from pg_temp.earmark_before as b
inner join pg_temp.earmark_objects as o on b.kind = o.kind and b.id = o.id
where b.written_by = o.written_by or b.full_name <> o.full_name;

create function pg_temp.earmark_refuse_mismatch(release text)
returns void
language plpgsql
as $$
declare
    installed text;
    applied record;
begin
    if to_regprocedure('earmark.version()') is not null then
        execute 'select earmark.version()' into installed;
    end if;
    if string_to_array(installed, '.')::integer[] > string_to_array(release, '.')::integer[] then
        raise exception 'the database has Earmark %, which is newer than this package (%)', installed, release
            using errcode = 'MK007', hint = 'Upgrade the pg-earmark package. Earmark is never downgraded.';
    end if;
    for applied in
        select m.name, f.checksum is null as unknown
        from earmark_private.migrations as m
        left join pg_temp.earmark_files as f on f.migration = m.number
        where f.checksum is distinct from m.checksum
        order by m.number desc
    loop
        if applied.unknown then
            raise exception 'the database is newer than this package: it has migration %', applied.name
                using errcode = 'MK007', hint = 'Upgrade the pg-earmark package. Earmark is never downgraded.';
        end if;
        raise exception 'migration % has changed since it was applied: its checksum differs', applied.name
            using errcode = 'MK007', hint = 'Restore the file, and put the change in a new migration.';
    end loop;
end;
$$;

-- Waits for one lock in growing slices. It gives up at the deadline, or as soon as a holder waits for us.
create function pg_temp.earmark_lock_one(relation regclass, deadline timestamptz)
returns void
language plpgsql
set lock_timeout = 0
as $$
declare
    -- LOCK TABLE on a view would lock its tables too. Giving a view to its owner locks just the view.
    statement constant text := (
        select case c.relkind
            when 'v' then format('alter view %s owner to %s', relation, c.relowner::regrole)
            else format('lock table %s', relation)
        end
        from pg_class as c where c.oid = relation
    );
    slice interval := interval '4 ms';
begin
    loop
        perform set_config('lock_timeout', ceil(1000 * extract(epoch from slice))::text, true);
        begin
            execute statement;
            return;
        exception when lock_not_available then
            slice := least(2 * slice, deadline - clock_timestamp());
            if slice <= '0' or exists (
                select from pg_locks as l
                where l.relation = earmark_lock_one.relation and l.granted
                    and pg_backend_pid() = any(pg_blocking_pids(l.pid))
            ) then
                raise;
            end if;
        end;
    end loop;
end;
$$;

-- Takes every lock, or none and returns the relation that was busy. It gives way well within
-- deadlock_timeout, so the application is never chosen as a deadlock's victim.
create function pg_temp.earmark_try_locks(relations regclass[])
returns regclass
language plpgsql
as $$
declare
    deadline constant timestamptz :=
        clock_timestamp() + least(current_setting('deadlock_timeout')::interval / 2, '500 ms');
    relation regclass;
begin
    foreach relation in array relations loop
        perform pg_temp.earmark_lock_one(relation, deadline);
    end loop;
    return null;
exception when lock_not_available or deadlock_detected then
    return relation;
end;
$$;

-- Autovacuum gives way only to one who has waited for deadlock_timeout, which the attempts above never do.
-- Its own lock can be awaited for that long, because no reader or writer queues behind it.
create function pg_temp.earmark_hold_off_vacuum(relations regclass[], deadline timestamptz)
returns void
language plpgsql
set lock_timeout = 0
as $$
declare
    relation regclass;
begin
    for relation in select c.oid from pg_class as c where c.oid = any(relations) and c.relkind <> 'v' loop
        perform set_config(
            'lock_timeout', greatest(ceil(1000 * extract(epoch from deadline - clock_timestamp())), 1)::text, true
        );
        execute format('lock table %s in share update exclusive mode', relation);
    end loop;
exception when lock_not_available then
    return;  -- The attempt that follows names the table.
end;
$$;

-- Which of these transactions hold the relation. Every role may see this much of every session.
create function pg_temp.earmark_holders(relation regclass, transactions text[])
returns text
language sql
as $$
    select string_agg(distinct format('process %s (%s)', l.pid, coalesce(a.usename, 'autovacuum')), ', ')
    from pg_locks as l
    join pg_stat_activity as a on a.pid = l.pid and a.datid = l.database
    where l.relation = earmark_holders.relation and l.granted and l.virtualtransaction = any(transactions)
        and a.datname = current_database() and l.pid <> pg_backend_pid();
$$;

-- Before anything is changed, locks every view, and each table that the pending migrations mention. An
-- attempt starts with the relation that stopped the last one, which soon finds the order in which the
-- application takes its locks. The application runs for as long between attempts as it was held up.
create function pg_temp.earmark_lock(migrations text, give_up_after interval)
returns void
language plpgsql
as $$
declare
    deadline constant timestamptz := clock_timestamp() + give_up_after;
    mentioned constant text[] := regexp_split_to_array(migrations, '\W+');
    open_before constant text[] := array(select distinct l.virtualtransaction from pg_locks as l);
    relations regclass[];
    busy regclass;
    started timestamptz;
begin
    relations := array(
        select c.oid::regclass from pg_class as c
        where c.relnamespace::regnamespace::text in ('earmark', 'earmark_private', 'earmark_paper')
            and (c.relkind = 'v' or c.relkind in ('r', 'p') and exists (
                select from pg_class as named left join pg_index as i on i.indexrelid = named.oid
                where named.relname = any(mentioned) and c.oid in (named.oid, i.indrelid)
            ))
        order by c.oid desc
    );
    perform pg_temp.earmark_hold_off_vacuum(relations, deadline);
    loop
        started := clock_timestamp();
        busy := pg_temp.earmark_try_locks(relations);
        exit when busy is null;
        if clock_timestamp() >= deadline then
            raise exception '% stayed in use, so nothing was changed', busy
                using errcode = 'lock_not_available',
                hint = coalesce(
                    'It was held all along by ' || pg_temp.earmark_holders(busy, open_before) || '. Wait for that',
                    'Look in pg_stat_activity for a long transaction'
                ) || ', or give a longer --lock-timeout.';
        end if;
        relations := busy || array_remove(relations, busy);
        perform pg_sleep_for(clock_timestamp() - started);
    end loop;
end;
$$;

-- Frees these names for new definitions. Users' views stand on public views, so those always stay.
create function pg_temp.earmark_set_aside(names text[])
returns void
language plpgsql
as $$
declare
    old record;
begin
    for old in
        select l.kind, l.identity, l.id from pg_temp.earmark_left_over as l
        where l.full_name = any(names) and not l.set_aside
            and (l.kind = 'routine' or l.schema_name = 'earmark_private')
    loop
        execute format('alter %s %s rename to %I', old.kind, old.identity, 'replaced_' || old.id);
    end loop;
end;
$$;

-- Replacing in place keeps grants and dependants, and is safe for running calls. Where the server refuses
-- that (other arguments, result or columns), as little as possible is set aside: one name, else them all.
create function pg_temp.earmark_define(body text, names text[])
returns void
language plpgsql
as $$
begin
    for attempt in 0 .. cardinality(names) loop
        begin
            if attempt > 0 then
                perform pg_temp.earmark_set_aside(names[attempt:attempt]);
            end if;
            execute body;
            return;
        exception when invalid_function_definition or ambiguous_function or invalid_table_definition
            or wrong_object_type then
            continue;
        end;
    end loop;
    perform pg_temp.earmark_set_aside(names);
    execute body;
end;
$$;

create function pg_temp.earmark_run(file pg_temp.earmark_files)
returns void
language plpgsql
as $$
declare
    reason text;
    advice text;
begin
    if file.stage = 'definitions' and exists (select from pg_temp.earmark_before) then
        perform pg_temp.earmark_define(file.body, file.defines);
        -- An old signature beside its successor would make the calls in later files ambiguous.
        if exists (
            select from pg_proc as p
            where p.proname in (select split_part(d, '.', 2)::name from unnest(file.defines) as d)
            group by p.pronamespace, p.proname having count(*) > 1
        ) then
            perform pg_temp.earmark_set_aside(file.defines);
        end if;
    else
        execute file.body;
    end if;
    if file.stage = 'migration' then
        insert into earmark_private.migrations (number, name, checksum)
        values (file.migration, split_part(file.path, '/', 2), file.checksum);
    end if;
exception when others then
    get stacked diagnostics reason = pg_exception_detail, advice = pg_exception_hint;
    raise exception '%: %', file.path, concat_ws(': ', sqlerrm, nullif(reason, ''))
        using errcode = sqlstate, hint = coalesce(nullif(advice, ''), 'Nothing was changed.');
end;
$$;

create function pg_temp.earmark_hand_on_grants()
returns void
language plpgsql
as $$
declare
    held record;
begin
    for held in
        select heir.identity, a.grantee::regrole as grantee, a.is_grantable
        from pg_temp.earmark_left_over as l
        join pg_temp.earmark_objects as heir on (heir.kind, heir.full_name) = (l.kind, l.full_name)
        cross join aclexplode(l.acl) as a
        where l.kind = 'routine' and l.set_aside and a.grantee <> 0
    loop
        execute format('grant execute on routine %s to %s%s', held.identity, held.grantee,
            case when held.is_grantable then ' with grant option' end);
    end loop;
end;
$$;

-- Drops what was replaced, and what is private and no longer in any file. They may stand on one another,
-- so it goes round until none is left, or until only other people's objects are in the way.
create function pg_temp.earmark_drop_left_overs()
returns void
language plpgsql
as $$
declare
    old record;
    dropped boolean := true;
    obstacles text[];
    dependants text;
begin
    while dropped loop
        dropped := false;
        obstacles := '{}';
        for old in
            select l.kind, l.identity, l.full_name from pg_temp.earmark_left_over as l
            where l.set_aside or l.schema_name = 'earmark_private'
                and not exists (select from pg_temp.earmark_files as f where l.full_name = any(f.defines))
        loop
            begin
                execute format('drop %s %s', old.kind, old.identity);
                dropped := true;
            exception when dependent_objects_still_exist then
                get stacked diagnostics dependants = pg_exception_detail;
                obstacles := obstacles || regexp_replace(dependants, '\w+\.replaced_\d+', old.full_name, 'g');
            end;
        end loop;
    end loop;
    if cardinality(obstacles) > 0 then
        raise exception 'this release replaces objects that others depend on: %',
            array_to_string(obstacles, '; ')
            using errcode = 'MK007', hint = 'Drop those, migrate, and create them again.';
    end if;
end;
$$;

-- The owner's default privileges are meant for the application's objects. On Earmark's they would let a role
-- write the books, or call any function. Returns the statements that put them back; nobody else sees them gone.
create function pg_temp.earmark_suspend_default_privileges()
returns text[]
language plpgsql
as $$
declare
    held record;
    restoring text[] := array[]::text[];
begin
    for held in
        select
            kind.objects, a.privilege_type, a.is_grantable,
            case a.grantee when 0 then 'public' else a.grantee::regrole::text end as grantee
        from pg_default_acl as d
        join (values ('r', 'tables'), ('S', 'sequences'), ('f', 'routines'), ('n', 'schemas')) as kind (code, objects)
            on kind.code = d.defaclobjtype::text
        cross join aclexplode(d.defaclacl) as a
        where pg_get_userbyid(d.defaclrole) = current_user and d.defaclnamespace = 0 and a.grantee <> d.defaclrole
    loop
        execute format('alter default privileges revoke all on %s from %s', held.objects, held.grantee);
        restoring := restoring || format(
            'alter default privileges grant %s on %s to %s%s', held.privilege_type, held.objects, held.grantee,
            case when held.is_grantable then ' with grant option' end
        );
    end loop;
    return restoring;
end;
$$;

create function pg_temp.earmark_create_bookkeeping()
returns void
language plpgsql
as $$
begin
    if to_regclass('earmark_private.migrations') is null then
        create schema if not exists earmark;
        create schema if not exists earmark_private;
        create table earmark_private.migrations (
            number integer primary key,
            name text not null,
            checksum text not null,
            applied_at timestamptz not null default now()
        );
    end if;
end;
$$;

create procedure pg_temp.earmark_install(release text, give_up_after interval)
language plpgsql
set search_path = pg_catalog, pg_temp
set check_function_bodies = off
set standard_conforming_strings = on
set client_min_messages = warning
set lock_timeout = '5min'
set jit = off
as $$
declare
    pending pg_temp.earmark_files[];
    file pg_temp.earmark_files;
    default_privileges text[];
    statement text;
begin
    -- Waiting for another installer holds up nobody. The key spells "earmark".
    perform pg_advisory_xact_lock(x'6561726d61726b'::bigint);
    set local lock_timeout = '500ms';
    default_privileges := pg_temp.earmark_suspend_default_privileges();
    perform pg_temp.earmark_create_bookkeeping();
    perform pg_temp.earmark_refuse_mismatch(release);

    pending := array(
        select f from pg_temp.earmark_files as f
        where f.stage = 'migration' and f.migration not in (select m.number from earmark_private.migrations as m)
        order by f.ordinal
    );
    perform pg_temp.earmark_lock((select string_agg(f.body, ' ') from unnest(pending) as f), give_up_after);
    insert into pg_temp.earmark_before select * from pg_temp.earmark_objects;
    foreach file in array pending loop
        perform pg_temp.earmark_run(file);
    end loop;
    -- What a migration has touched is not thereby defined by today's files.
    delete from pg_temp.earmark_before as b where b.id not in (select o.id from pg_temp.earmark_objects as o);
    update pg_temp.earmark_before as b set written_by = o.written_by
    from pg_temp.earmark_objects as o where (o.kind, o.id) = (b.kind, b.id);

    for file in select * from pg_temp.earmark_files as f where f.stage = 'definitions' order by f.ordinal loop
        perform pg_temp.earmark_run(file);
    end loop;
    perform pg_temp.earmark_hand_on_grants();
    perform pg_temp.earmark_drop_left_overs();
    perform pg_temp.earmark_run(f) from pg_temp.earmark_files as f where f.stage = 'hardening';
    foreach statement in array default_privileges loop
        execute statement;
    end loop;
end;
$$;
