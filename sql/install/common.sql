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

-- What stands for an earlier signature of a public function: see earmark_forward.
create temporary view earmark_forwarders as
select p.oid::regprocedure as routine
from pg_catalog.pg_proc as p
where p.pronamespace = pg_catalog.to_regnamespace('earmark_private') and p.proname ~ '_with_[0-9]+_arguments$';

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

create function pg_temp.earmark_checksum()
returns text
language sql
as $$
    select encode(sha256(string_agg(f.checksum, ' ' order by f.ordinal)::bytea), 'hex')
    from pg_temp.earmark_files as f;
$$;

-- Whether these very files were the last to be installed, so that installing them changes no rule.
create function pg_temp.earmark_is_installed()
returns boolean
language plpgsql
as $$
declare
    installed text;
begin
    if to_regclass('earmark_private.installation') is not null then
        execute 'select checksum from earmark_private.installation' into installed;
    end if;
    return installed is not distinct from pg_temp.earmark_checksum();
end;
$$;

create function pg_temp.earmark_take_turn()
returns void
language plpgsql
as $$
begin
    -- Waiting for another installer holds up nobody. The key spells "earmark".
    perform pg_advisory_xact_lock(x'6561726d61726b'::bigint);
end;
$$;

create function pg_temp.earmark_open_transactions()
returns text[]
language sql
as $$
    select array(select distinct l.virtualtransaction from pg_locks as l where l.pid <> pg_backend_pid());
$$;

create function pg_temp.earmark_copy_grants(acl aclitem[], routine regprocedure)
returns void
language plpgsql
as $$
declare
    held record;
begin
    for held in select a.grantee::regrole, a.is_grantable from aclexplode(acl) as a where a.grantee <> 0 loop
        execute format('grant execute on routine %s to %s%s', routine, held.grantee,
            case when held.is_grantable then ' with grant option' end);
    end loop;
end;
$$;

-- "$1, $2, ...", to pass on each argument of a routine.
create function pg_temp.earmark_parameters(routine regprocedure)
returns text
language sql
as $$
    select coalesce(string_agg('$' || n, ', ' order by n), '')
    from pg_proc as p, generate_series(1, p.pronargs) as n
    where p.oid = routine;
$$;

-- Drops the routines and views that this query gives as (kind, identity). They may stand on one another, so it goes
-- round until none is left, or until only other objects are in the way. Returns what the server says of those.
create function pg_temp.earmark_drop_all(unwanted text)
returns table (identity text, dependants text)
language plpgsql
as $$
declare
    kind text;
    dropped boolean := true;
    obstacles jsonb;
begin
    while dropped loop
        dropped := false;
        obstacles := '{}';
        for kind, identity in execute unwanted loop
            begin
                execute format('drop %s %s', kind, identity);
                dropped := true;
            exception when dependent_objects_still_exist then
                get stacked diagnostics dependants = pg_exception_detail;
                obstacles := obstacles || jsonb_build_object(identity, dependants);
            end;
        end loop;
    end loop;
    return query select * from jsonb_each_text(obstacles);
end;
$$;

create function pg_temp.earmark_drop_unused_forwarders()
returns void
language plpgsql
as $$
begin
    perform from pg_temp.earmark_drop_all('select ''routine'', routine::text from pg_temp.earmark_forwarders');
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
