create or replace function earmark.define_saga(name text, steps jsonb)
returns integer language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
    checked earmark_private.step[];
    newest earmark_private.saga_definitions;
begin
    name := earmark_private.checked_id('name', name);
    checked := earmark_private.checked_steps(steps);

    -- An application may define its sagas at each start, so a repeat takes no lock.
    newest := earmark_private.newest_definition(name);
    if newest.steps is distinct from checked then
        perform earmark_private.lock_channels(exclusive => true);
        newest := earmark_private.newest_definition(name);
    end if;
    if newest.steps = checked then
        return newest.version;
    end if;

    perform earmark_private.checked_participant(
        format('step %s''s channel', earmark_private.quoted(s.name)), s.channel
    )
    from unnest(checked) as s;
    -- Only an old snapshot can conflict, and "on conflict" makes that a serialization failure.
    insert into earmark_private.saga_definitions (defined_at, version, pivot, name, step_names, steps, source)
    select
        earmark.clock(), coalesce(newest.version, 0) + 1, min(s.ordinality) filter (where s.pivot), name,
        array_agg(s.name order by s.ordinality), checked, steps
    from unnest(checked) with ordinality as s
    on conflict do nothing;
    perform earmark_private.record_action('define_saga', name);
    return coalesce(newest.version, 0) + 1;
end;
$$;

comment on function earmark.define_saga is
'Checks and stores a saga''s steps, and returns their version: a new one if they differ from the newest. '
'Sagas that have started keep theirs.';
grant execute on function earmark.define_saga to earmark_operator;
