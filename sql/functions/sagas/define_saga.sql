create or replace function earmark_private.version_with(name text, steps earmark_private.step[], only_newest boolean)
returns integer language plpgsql stable as $$
#variable_conflict use_variable
begin
    -- The highest version that has these steps, or null.
    return (
        select known.version
        from (
            select d.version, d.steps from earmark_private.saga_definitions as d
            where d.name = name collate "C"
            order by d.version desc
            limit case when only_newest then 1 end
        ) as known
        where known.steps = steps
        order by known.version desc
        limit 1
    );
end;
$$;

create or replace function earmark.define_saga(name text, steps jsonb, restore boolean default false)
returns integer language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
    checked earmark_private.step[];
    version integer;
begin
    name := earmark_private.checked_id('name', name);
    restore := earmark_private.checked_flag('restore', restore);
    checked := earmark_private.checked_steps(steps);

    -- An application may define its sagas at each start, so a repeat takes no lock.
    version := earmark_private.version_with(name, checked, only_newest => restore);
    if version is null then
        perform earmark_private.lock_channels(exclusive => true);
        version := earmark_private.version_with(name, checked, only_newest => restore);
    end if;
    if version is not null then
        return version;
    end if;

    perform earmark_private.check_channels_of(checked);
    version := coalesce((earmark_private.newest_definition(name)).version, 0) + 1;
    -- Only an old snapshot can conflict, and "on conflict" makes that a serialization failure.
    insert into earmark_private.saga_definitions (
        defined_at, version, pivot, name, step_names, steps, source, is_elaborate
    )
    select
        earmark.clock(), version, min(s.ordinality) filter (where s.pivot), name,
        array_agg(s.name order by s.ordinality), checked, steps, bool_or(s.is_elaborate)
    from unnest(checked) with ordinality as s
    on conflict do nothing;
    update earmark_private.config as c
    set has_order_steps = true
    where c.only_row and c.has_order_steps is null and exists (select from unnest(checked) as s where s.sort = 'order');
    perform earmark_private.record_action('define_saga', name);
    return version;
end;
$$;

comment on function earmark.define_saga is
'Checks and stores a saga''s steps, and returns their version. Steps that an older version has return the highest '
'such version, and the newest stays, unless restore adds them as a new one. Sagas that have started keep theirs.';
grant execute on function earmark.define_saga to earmark_operator;
