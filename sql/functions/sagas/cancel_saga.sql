create or replace function earmark.cancel_saga(name text, business_id text)
returns setof earmark.sagas rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
    saga earmark_private.sagas;
    context earmark_private.config;
    definition earmark_private.saga_definitions;
    change earmark_private.saga_change;
begin
    name := earmark_private.checked_id('name', name);
    select * into saga
    from earmark_private.sagas as s
    where s.name = name collate "C" and s.business_id = business_id collate "C"
    for update;
    if not found then
        perform earmark_private.not_found(
            'business_id', business_id, format('earmark.sagas lists those named %s.', earmark_private.quoted(name))
        );
    end if;

    definition := earmark_private.definition_of(saga);
    if earmark_private.can_turn_back(saga, definition.pivot) then
        context := earmark_private.context();
        change.saga := saga;
        change := earmark_private.turn_back(change, definition.steps, context.clock, 'cancelled', saga.current_step);
        perform earmark_private.write_sagas(context, array[change]);
    end if;
    return query select * from earmark.sagas as s where s.saga_id = saga.saga_id;
end;
$$;

comment on function earmark.cancel_saga is
'Compensates the steps that succeeded, and those whose outcome is unknown. Once the pivot is in the outbox it '
'changes nothing: the state that it returns tells which.';
grant execute on function earmark.cancel_saga to earmark_client;
