create or replace function earmark_private.new_saga(
    definition earmark_private.saga_definitions, business_id text, input jsonb, context jsonb, clock timestamptz
)
returns earmark_private.sagas language sql volatile as $$
    select (
        clock, null, (definition).version, earmark_private.ordered_uuid(), (definition).name, business_id, null, null,
        array_fill('pending'::text, array[cardinality((definition).steps)]), input, null, 0, 0,
        (definition).is_elaborate, null, context, null
    )::earmark_private.sagas;
$$;

create or replace function earmark_private.shown_at_start(saga earmark_private.sagas)
returns earmark.sagas language sql immutable as $$
    -- For a saga that is not elaborate. Nothing has been delivered or has gone wrong yet, so the view's look-ups
    -- would find nothing.
    select (
        (saga).saga_id, (saga).name, (saga).definition_version, (saga).business_id,
        earmark_private.state_of_saga((saga).finished_at, (saga).failure), (saga).current_step,
        0, null, false, (saga).started_at, (saga).finished_at, null, null, null,
        'an answer: ' || (saga).current_step, null, null
    )::earmark.sagas;
$$;

create or replace function earmark_private.definition_to_start(name text, business_id text, version integer)
returns earmark_private.saga_definitions language plpgsql as $$
#variable_conflict use_variable
declare
    definition earmark_private.saga_definitions;
begin
    -- For a start that names its version. That is no part of a repeat, so for one it returns null.
    if exists (
        select from earmark_private.sagas as s
        where s.name = name collate "C" and s.business_id = business_id collate "C"
    ) then
        return null;
    end if;
    select * into definition
    from earmark_private.saga_definitions as d
    where d.name = name collate "C" and d.version = version;
    if not found then
        perform earmark_private.not_found('version', version::text, 'earmark.saga_definitions lists the versions.');
    end if;
    -- Nothing has kept an older version's channels from being dropped.
    perform earmark_private.lock_channels(exclusive => false);
    perform earmark_private.check_channels_of(definition.steps);
    return definition;
end;
$$;

create or replace function earmark_private.checked_context(context jsonb)
returns jsonb language sql stable as $$
    select case
        when context = 'null' then null
        when jsonb_typeof(context) = 'object' then earmark_private.checked_payload('context', context)
        else earmark_private.invalid(
            'context', 'a JSON object', 'a JSON ' || jsonb_typeof(context), 'For example: {"traceparent": "00-..."}.'
        )::jsonb
    end;
$$;

create or replace function earmark.start_saga(
    name text, business_id text, input jsonb default '{}', version integer default null, context jsonb default null
)
returns setof earmark.sagas rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
    config earmark_private.config := earmark_private.context();
    definition earmark_private.saga_definitions := earmark_private.newest_definition(name);
    saga earmark_private.sagas;
    change earmark_private.saga_change;
    is_new boolean := false;
begin
    business_id := earmark_private.checked_id('business_id', business_id);
    input := earmark_private.checked_payload('input', coalesce(input, '{}'));
    if context is not null then
        context := earmark_private.checked_context(context);
    end if;
    if definition.version is null then
        perform earmark_private.not_found('name', name, 'earmark.define_saga defines a saga.');
    elsif version <> definition.version then
        definition := earmark_private.definition_to_start(name, business_id, version);
    end if;

    if definition.version is not null then
        saga := earmark_private.new_saga(definition, business_id, input, context, config.clock);
        change.saga_write := 'insert';
        change := earmark_private.go_forward(change, saga, definition.steps, config.clock);
        is_new := earmark_private.write_sagas(config, array[change]);
    end if;
    if is_new and saga.is_elaborate is null then
        saga := change.saga;
        return next earmark_private.shown_at_start(saga);
        return;
    elsif is_new then
        saga := earmark_private.catch_up(config, change.saga);
    else
        select * into saga
        from earmark_private.sagas as s
        where s.name = name collate "C" and s.business_id = business_id collate "C";
        if saga.input <> input and saga.redacted_at is null then
            perform earmark_private.id_conflict('business_id', business_id, 'a saga of this name with another input');
        end if;
    end if;
    return query select * from earmark.sagas as s where s.saga_id = saga.saga_id;
end;
$$;

comment on function earmark.start_saga is
'Starts a saga and sends its first steps, once for a name and business_id. It takes the newest version unless given '
'one. context, a JSON object, is in every payload. Neither is part of what makes a start a repeat.';
grant execute on function earmark.start_saga to earmark_client;
