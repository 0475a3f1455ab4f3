create or replace function earmark.start_saga(name text, business_id text, input jsonb default '{}')
returns setof earmark.sagas rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
    context earmark_private.config := earmark_private.context();
    definition earmark_private.saga_definitions := earmark_private.newest_definition(name);
    saga earmark_private.sagas;
begin
    business_id := earmark_private.checked_id('business_id', business_id);
    input := earmark_private.checked_payload('input', coalesce(input, '{}'));
    if definition.version is null then
        perform earmark_private.not_found('name', name, 'earmark.define_saga defines a saga.');
    end if;

    insert into earmark_private.sagas (
        started_at, definition_version, saga_id, name, business_id, state, progress, input, results
    )
    values (
        context.clock, definition.version, earmark_private.ordered_uuid(), name, business_id, 'running',
        array_fill('pending'::text, array[cardinality(definition.steps)]), input, '{}'
    )
    on conflict on constraint sagas_name_business_id_key do nothing
    returning * into saga;

    if found then
        perform earmark_private.save_saga(context, saga, definition.steps);
    else
        select * into saga
        from earmark_private.sagas as s
        where s.name = name collate "C" and s.business_id = business_id collate "C";
        if saga.input <> input then
            perform earmark_private.id_conflict('business_id', business_id, 'a saga of this name with another input');
        end if;
    end if;
    return query select * from earmark.sagas as s where s.saga_id = saga.saga_id;
end;
$$;

comment on function earmark.start_saga is
'Starts the newest version of a saga and sends its first steps, once for a name and business_id.';
grant execute on function earmark.start_saga to earmark_client;
