-- What an operator may do about a saga's incident, and what follows. The saga is locked.

create or replace function earmark_private.saga_actions(incident earmark_private.incidents)
returns text[] language sql stable as $$
    select
        case when (incident).kind = 'contradiction' then array['dismiss', 'skip'] else array['retry', 'skip'] end
        || array(
            select 'compensate'
            from earmark_private.sagas as s
            where s.saga_id = (incident).owner_id and s.state = 'running'
                and not earmark_private.pivot_was_sent(s, (earmark_private.definition_of(s)).pivot)
        );
$$;

create or replace function earmark_private.resolve_saga_incident(
    context earmark_private.config, incident earmark_private.incidents, action text
)
returns void language plpgsql as $$
declare
    message earmark_private.messages := earmark_private.open_message(incident.owner_id, incident.subject);
    saga earmark_private.sagas;
    definition earmark_private.saga_definitions;
    place integer;
    step earmark_private.step;
begin
    select * into saga from earmark_private.sagas as s where s.saga_id = incident.owner_id;
    definition := earmark_private.definition_of(saga);
    place := array_position(definition.step_names, incident.subject);
    step := definition.steps[place];

    if action = 'compensate' then
        saga := earmark_private.turn_back(context, saga, definition.steps, 'operator', step.name, null);
    elsif incident.kind = 'contradiction' then
        return;
    elsif action = 'retry' and incident.kind = 'unanswered' then
        perform earmark_private.deliver_again(context, message.message_id, step.timeout);
    elsif action = 'retry' then
        perform earmark_private.send_step(context, saga, step, interval '0');
    elsif incident.kind = 'unanswered' then
        perform earmark_private.retire_message(context, message, 'done_by_hand', null, null);
    else
        perform earmark_private.record_step(
            context, saga.saga_id, step, earmark_private.step_kind(saga, step), 'done_by_hand'
        );
    end if;
    if action = 'skip' then
        saga := earmark_private.mark_succeeded(saga, place, step.name, '{}');
    end if;
    perform earmark_private.save_saga(context, saga, definition.steps);
end;
$$;
