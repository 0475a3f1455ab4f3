create or replace function earmark.start_saga(name text, business_id text, input jsonb default '{}')
returns setof earmark.sagas rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
    context earmark_private.config := earmark_private.context();
    definition earmark_private.saga_definitions := earmark_private.newest_definition(name);
    saga earmark_private.sagas;
    move earmark_private.move;
begin
    business_id := earmark_private.checked_id('business_id', business_id);
    input := earmark_private.checked_payload('input', coalesce(input, '{}'));
    if definition.version is null then
        perform earmark_private.not_found('name', name, 'earmark.define_saga defines a saga.');
    end if;

    saga.saga_id := earmark_private.ordered_uuid();
    saga.name := name;
    saga.definition_version := definition.version;
    saga.business_id := business_id;
    saga.started_at := context.clock;
    saga.state := 'running';
    saga.progress := array_fill('pending'::text, array[cardinality(definition.steps)]);
    saga.input := input;
    saga.results := '{}';
    move := earmark_private.go_forward(saga, definition.steps, context.clock);
    saga := move.saga;

    insert into earmark_private.sagas values (saga.*) on conflict on constraint sagas_name_business_id_key do nothing;
    if found then
        perform earmark_private.carry_out(context, move);
        -- Nothing has been delivered or has gone wrong yet, so the view's look-ups would find nothing.
        return next (
            saga.saga_id, name, definition.version, business_id, saga.state, saga.current_step, 0, null, false,
            saga.started_at, saga.finished_at, null, null, null
        )::earmark.sagas;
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
