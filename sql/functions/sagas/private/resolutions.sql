-- What an operator may do about a saga's incident, and what follows.

create or replace function earmark_private.saga_actions(incident earmark_private.incidents)
returns text[] language sql stable as $$
    select
        case when (incident).kind = 'contradiction' then array['dismiss', 'skip'] else array['retry', 'skip'] end
        || array(
            select 'compensate'
            from earmark_private.sagas as s
            where s.saga_id = (incident).owner_id
                and earmark_private.can_turn_back(s, (earmark_private.definition_of(s)).pivot)
        );
$$;

create or replace function earmark_private.decide_resolution(
    saga earmark_private.sagas, definition earmark_private.saga_definitions, clock timestamptz,
    incident earmark_private.incidents, action text
)
returns earmark_private.saga_change language plpgsql as $$
declare
    place integer := array_position(definition.step_names, incident.subject);
    step earmark_private.step := definition.steps[place];
    -- The step has a message in the outbox if it is silent, and none if it has failed too often.
    is_silent boolean := incident.kind = 'unanswered';
    message earmark_private.messages := earmark_private.open_message(saga.saga_id, step.name);
    change earmark_private.saga_change;
begin
    change.saga := saga;
    if action = 'compensate' then
        return earmark_private.turn_back(change, definition.steps, clock, 'operator', step.name);
    elsif incident.kind = 'contradiction' then
        return change;
    elsif action = 'skip' then
        return earmark_private.take_success(change, saga, definition.steps, place, case
            when is_silent then earmark_private.history_of_message(message, clock, 'done_by_hand')
            else earmark_private.history_of_step(saga, step, clock, 'done_by_hand')
        end);
    elsif is_silent then
        change.retried_id := message.message_id;
        change.retried_timeout := step.timeout;
    else
        change.sent := array[earmark_private.outgoing_step(saga, step, deliver_at => clock)];
    end if;
    change.saga_write := 'update';
    return change;
end;
$$;

create or replace function earmark_private.resolve_saga_incident(
    context earmark_private.config, incident earmark_private.incidents, action text
)
returns void language plpgsql as $$
declare
    saga earmark_private.sagas;
begin
    -- The saga is locked, and the incident has just been closed.
    select * into saga from earmark_private.sagas as s where s.saga_id = incident.owner_id;
    perform earmark_private.write_sagas(context, array[
        earmark_private.decide_resolution(saga, earmark_private.definition_of(saga), context.clock, incident, action)
    ]);
end;
$$;
