-- Replacing the functions and views of one release with those of another.

-- Earmark's routines and views. `written_by` changes when one is defined again.
create temporary view earmark_objects as
select
    o.kind,
    o.id,
    n.nspname || '.' || o.short_name as full_name,
    o.identity,
    o.acl,
    o.written_by,
    -- The paper venue has both kinds in one schema, and its public ones have a comment.
    n.nspname = 'earmark_private' or n.nspname = 'earmark_paper' and o.description is null as private
from (
    select
        'routine' as kind,
        p.oid as id,
        p.pronamespace as namespace,
        p.proname as short_name,
        p.oid::regprocedure::text as identity,
        p.proacl as acl,
        p.xmin::text as written_by,
        pg_catalog.obj_description(p.oid, 'pg_proc') as description
    from pg_catalog.pg_proc as p
    union all
    select
        'view' as kind,
        c.oid as id,
        c.relnamespace as namespace,
        c.relname as short_name,
        c.oid::regclass::text as identity,
        c.relacl as acl,
        r.xmin::text as written_by,
        pg_catalog.obj_description(c.oid, 'pg_class') as description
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
    o.private,
    b.full_name,
    o.identity,
    o.acl,
    o.full_name <> b.full_name as set_aside
from pg_temp.earmark_before as b
inner join pg_temp.earmark_objects as o on b.kind = o.kind and b.id = o.id
where b.written_by = o.written_by or b.full_name <> o.full_name;

-- Leaves nothing standing on a table or a type, so that a migration may change what it could in a new database.
-- A view becomes an empty one with the same columns, which keeps its grants and users' views over it.
create function pg_temp.earmark_clear_the_way()
returns void
language plpgsql
as $$
declare
    stub text;
begin
    for stub in
        select format('create or replace view %s as select %s where false', o.identity, string_agg(
            format(
                'null::%s%s as %I', format_type(a.atttypid, a.atttypmod),
                ' collate ' || nullif(a.attcollation, 0)::regcollation::text, a.attname
            ), ', ' order by a.attnum
        ))
        from pg_temp.earmark_objects as o
        join pg_attribute as a on a.attrelid = o.id
        where o.kind = 'view' and o.full_name in (
            select unnest(f.defines) from pg_temp.earmark_files as f where f.stage = 'definitions'
        )
        group by o.identity
    loop
        execute stub;
    end loop;
    -- A procedure stays, because pg_cron may be about to call it.
    perform from pg_temp.earmark_drop_all($query$
        select o.kind, o.identity
        from pg_temp.earmark_objects as o
        left join pg_proc as p on o.kind = 'routine' and p.oid = o.id
        where o.private and p.prokind is distinct from 'p' and o.id not in (select * from pg_temp.earmark_forwarders)
            and o.full_name not in (
                select unnest(f.defines) from pg_temp.earmark_files as f where f.stage = 'migration'
            )
        order by o.id desc
    $query$);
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
            and (l.kind = 'routine' or l.private)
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
    if file.migration = 1 and sqlstate = '42501' then
        advice := 'Earmark''s roles belong to the cluster. Making them takes CREATEROLE and, from PostgreSQL 16, '
            'ADMIN on each earmark_ role that exists already. Nothing was changed.';
    end if;
    raise exception '%: %', file.path, concat_ws(': ', sqlerrm, nullif(reason, ''))
        using errcode = sqlstate, hint = coalesce(nullif(advice, ''), 'Nothing was changed.');
end;
$$;

-- A view or a BEGIN ATOMIC function calls a function by its oid, and so does a statement that has been parsed. So a
-- public function that has gained arguments lives on under a private name, and passes each call to its heir.
create function pg_temp.earmark_forward(old regprocedure, heir regprocedure)
returns void
language plpgsql
as $$
declare
    was pg_proc;
    now pg_proc;
    name text;
begin
    select * into was from pg_proc as p where p.oid = old;
    select * into now from pg_proc as p where p.oid = heir;
    if (
        was.prokind = 'f' and pg_get_function_result(old) = pg_get_function_result(heir)
        -- Without their defaults, because an argument may have gained one.
        and starts_with(pg_get_function_identity_arguments(heir), pg_get_function_identity_arguments(old))
        and was.pronargs between now.pronargs - now.pronargdefaults and now.pronargs - 1
    ) is not true then
        return;
    end if;
    name := format('%s_with_%s_arguments', now.proname, was.pronargs);
    execute format('alter function %s set schema earmark_private', old);
    execute format('alter function %s rename to %I', old, name);
    -- It runs as its caller, so the heir's grants have the last word.
    execute format(
        'create or replace function earmark_private.%I(%s) returns %s language sql %s'
        ' begin atomic select %s %s(%s); end',
        name, pg_get_function_arguments(old), pg_get_function_result(old),
        case now.provolatile when 'i' then 'immutable' when 's' then 'stable' end,
        case when was.prorettype = 'record'::regtype then '* from' end, heir::regproc, pg_temp.earmark_parameters(old)
    );
    execute format('comment on function %s is %L', old, format(
        'Calls %s, for what was created before that gained arguments. An install drops it once nothing uses it.',
        heir::regproc
    ));
end;
$$;

create function pg_temp.earmark_hand_on()
returns void
language plpgsql
as $$
declare
    old record;
begin
    for old in
        select l.id, l.acl, l.private, heir.id as heir
        from pg_temp.earmark_left_over as l
        join pg_temp.earmark_objects as heir on (heir.kind, heir.full_name) = (l.kind, l.full_name)
        where l.kind = 'routine' and l.set_aside
    loop
        perform pg_temp.earmark_copy_grants(old.acl, old.heir);
        if not old.private then
            perform pg_temp.earmark_forward(old.id, old.heir);
        end if;
    end loop;
end;
$$;

-- Drops what was replaced, and what is private and no longer in any file.
create function pg_temp.earmark_drop_left_overs()
returns void
language plpgsql
as $$
declare
    obstacles text;
begin
    select string_agg(regexp_replace(kept.dependants, '\w+\.replaced_\d+', l.full_name, 'g'), '; ')
    into obstacles
    from pg_temp.earmark_drop_all($query$
        select l.kind, l.identity
        from pg_temp.earmark_left_over as l
        where l.id not in (select * from pg_temp.earmark_forwarders) and (
            l.set_aside or l.private and l.full_name not in (select unnest(f.defines) from pg_temp.earmark_files as f)
        )
    $query$) as kept
    join pg_temp.earmark_left_over as l on l.identity = kept.identity;
    if obstacles is not null then
        raise exception 'this release replaces objects that others depend on: %', obstacles
            using errcode = 'MK007', hint = 'Drop those, migrate, and create them again.';
    end if;
end;
$$;
