-- What an answer to an open message leads to.

create or replace function earmark_private.checked_result(result jsonb)
returns jsonb language sql stable as $$
    select earmark_private.checked_payload('result', coalesce(result, '{}'));
$$;

-- A step past the pivot, or a compensation, has failed. It is sent again, up to max_attempts times in a row.
create or replace function earmark_private.try_again(
    context earmark_private.config, saga earmark_private.sagas, step earmark_private.step,
    message earmark_private.messages, error text
)
returns void language plpgsql as $$
declare
    failures integer := (
        select count(*)
        from earmark_private.saga_history as h
        where h.saga_id = saga.saga_id and h.step = message.subject and h.kind = message.kind and h.outcome = 'failed'
    );
    in_this_round integer := failures % step.max_attempts;
begin
    if in_this_round > 0 then
        perform earmark_private.send_step(context, saga, step, earmark_private.backoff(in_this_round, saga.saga_id));
        return;
    end if;
    perform earmark_private.set_incident(
        context, 'saga', saga.saga_id, step.name,
        case when saga.state = 'running' then 'step_failing' else 'compensation_failing' end,
        format(
            'Saga %s %s: %s has failed %s time(s) on channel %s. Last error: %s. Last message: %s. %s '
            'Mend the cause and retry, or do it by hand and skip. earmark.saga_payloads has the input and results.',
            saga.name, earmark_private.quoted(saga.business_id),
            case
                when saga.state = 'running' then 'step ' || step.name
                else format('compensation %s of step %s', step.compensation, step.name)
            end,
            failures, step.channel, coalesce(error, 'none given'), message.message_id,
            case
                when saga.state = 'running' then 'It is past the pivot, so nothing will be undone.'
                else 'The step is not undone, and the steps before it wait for that.'
            end
        )
    );
end;
$$;

create or replace function earmark_private.take_answer(
    context earmark_private.config, saga earmark_private.sagas, message earmark_private.messages,
    outcome text, result jsonb, error text
)
returns void language plpgsql as $$
declare
    definition earmark_private.saga_definitions := earmark_private.definition_of(saga);
    place integer := array_position(definition.step_names, message.subject);
begin
    perform earmark_private.retire_message(context, message, outcome, result, error);
    if outcome = 'succeeded' then
        saga := earmark_private.mark_succeeded(saga, place, message.subject, result);
    elsif saga.state = 'compensating' or place > definition.pivot then
        perform earmark_private.try_again(context, saga, definition.steps[place], message, error);
    else
        saga.progress[place] := 'no_effect';
        saga := earmark_private.turn_back(context, saga, definition.steps, 'failed', message.subject, error);
    end if;
    perform earmark_private.save_saga(context, saga, definition.steps);
end;
$$;
