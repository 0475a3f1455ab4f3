create or replace function earmark_private.new_saga(
    definition earmark_private.saga_definitions, business_id text, input jsonb, clock timestamptz
)
returns earmark_private.sagas language sql volatile as $$
    select (
        clock, null, (definition).version, earmark_private.ordered_uuid(), (definition).name, business_id, null, null,
        array_fill('pending'::text, array[cardinality((definition).steps)]), input, null, 0, 0
    )::earmark_private.sagas;
$$;

create or replace function earmark_private.shown_at_start(saga earmark_private.sagas)
returns earmark.sagas language sql immutable as $$
    -- Nothing has been delivered or has gone wrong yet, so the view's look-ups would find nothing.
    select (
        (saga).saga_id, (saga).name, (saga).definition_version, (saga).business_id,
        earmark_private.state_of_saga((saga).finished_at, (saga).failure), (saga).current_step,
        0, null, false, (saga).started_at, (saga).finished_at, null, null, null
    )::earmark.sagas;
$$;

create or replace function earmark.start_saga(name text, business_id text, input jsonb default '{}')
returns setof earmark.sagas rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
    context earmark_private.config := earmark_private.context();
    definition earmark_private.saga_definitions := earmark_private.newest_definition(name);
    saga earmark_private.sagas;
    change earmark_private.saga_change;
begin
    business_id := earmark_private.checked_id('business_id', business_id);
    input := earmark_private.checked_payload('input', coalesce(input, '{}'));
    if definition.version is null then
        perform earmark_private.not_found('name', name, 'earmark.define_saga defines a saga.');
    end if;

    saga := earmark_private.new_saga(definition, business_id, input, context.clock);
    change.saga_write := 'insert';
    change := earmark_private.go_forward(change, saga, definition.steps, context.clock);

    if earmark_private.write_sagas(context, array[change]) then
        saga := change.saga;
        return next earmark_private.shown_at_start(saga);
        return;
    end if;

    select * into saga
    from earmark_private.sagas as s
    where s.name = name collate "C" and s.business_id = business_id collate "C";
    if saga.input <> input then
        perform earmark_private.id_conflict('business_id', business_id, 'a saga of this name with another input');
    end if;
    return query select * from earmark.sagas as s where s.saga_id = saga.saga_id;
end;
$$;

comment on function earmark.start_saga is
'Starts the newest version of a saga and sends its first steps, once for a name and business_id.';
grant execute on function earmark.start_saga to earmark_client;
