create or replace function earmark.cancel_saga(name text, business_id text)
returns setof earmark.sagas rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    saga earmark_private.sagas := earmark_private.lock_saga(name, business_id);
    context earmark_private.config := earmark_private.context();
    definition earmark_private.saga_definitions := earmark_private.definition_of(saga);
    change earmark_private.saga_change;
begin
    saga := earmark_private.catch_up(context, saga);
    if earmark_private.can_turn_back(saga, definition.pivot) then
        change.saga := saga;
        change := earmark_private.turn_back(change, definition.steps, context.clock, 'cancelled', saga.current_step);
        perform earmark_private.apply_change(context, change);
    end if;
    return query select * from earmark.sagas as s where s.saga_id = saga.saga_id;
end;
$$;

comment on function earmark.cancel_saga is
'Compensates the steps that succeeded, and those whose outcome is unknown. Once the pivot is in the outbox it '
'changes nothing: the state that it returns tells which.';
grant execute on function earmark.cancel_saga to earmark_client;
