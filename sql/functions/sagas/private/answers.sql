-- What an answer to an open message leads to.

create or replace function earmark_private.take_success(
    change earmark_private.saga_change, saga earmark_private.sagas, steps earmark_private.step[], place integer,
    answer earmark_private.saga_history
)
returns earmark_private.saga_change language plpgsql as $$
begin
    -- A step or its compensation has succeeded, or was done by hand.
    if saga.progress[place] = 'undoing' then
        saga.progress[place] := 'undone';
    else
        saga.progress[place] := 'succeeded';
        saga.result_bytes := earmark_private.checked_result_bytes(saga, answer.result);
        saga.result_count := saga.result_count + 1;
        answer.result_number := saga.result_count;
    end if;
    change.saga_write := 'update';
    change.ended := array[answer];
    return earmark_private.go_on(change, saga, steps, answer.ended_at);
end;
$$;

create or replace function earmark_private.try_again(
    change earmark_private.saga_change, step earmark_private.step, answer earmark_private.saga_history, error text
)
returns earmark_private.saga_change language plpgsql as $$
declare
    saga earmark_private.sagas := change.saga;
    failures integer := 1 + (
        select count(*)
        from earmark_private.saga_history as h
        where h.saga_id = saga.saga_id and h.step = answer.step and h.kind = answer.kind and h.outcome = 'failed'
    );
    is_forward boolean := saga.failure is null;
    in_this_round integer := failures % step.max_attempts;
begin
    -- A step past the pivot, or a compensation, is sent again until it has failed max_attempts times in a row.
    change.saga_write := 'update';
    if in_this_round > 0 then
        change.sent := change.sent || earmark_private.outgoing_step(
            saga, step, deliver_at => answer.ended_at + earmark_private.backoff(in_this_round, saga.saga_id)
        );
        return change;
    end if;
    change.incidents := change.incidents || earmark_private.saga_incident(
        step => step.name,
        kind => case when is_forward then 'step_failing' else 'compensation_failing' end,
        detail => format(
            'Saga %s %s: %s has failed %s time(s) on channel %s. Last error: %s. Last message: %s. %s '
            'Mend the cause and retry, or do it by hand and skip. earmark.saga_payloads has the input and results.',
            saga.name, earmark_private.quoted(saga.business_id),
            case
                when is_forward then 'step ' || step.name
                else format('compensation %s of step %s', step.compensation, step.name)
            end,
            failures, step.channel, coalesce(error, 'none given'), answer.message_id,
            case
                when is_forward then 'It is past the pivot, so nothing will be undone.'
                else 'The step is not undone, and the steps before it wait for that.'
            end
        )
    );
    return change;
end;
$$;

create or replace function earmark_private.take_failure(
    change earmark_private.saga_change, saga earmark_private.sagas, definition earmark_private.saga_definitions,
    place integer, answer earmark_private.saga_history, error text
)
returns earmark_private.saga_change language plpgsql as $$
begin
    change.saga := saga;
    change.ended := array[answer];
    if saga.failure is not null or place > definition.pivot then
        return earmark_private.try_again(change, definition.steps[place], answer, error);
    end if;
    change.saga.progress[place] := 'no_effect';
    return earmark_private.turn_back(change, definition.steps, answer.ended_at, 'failed', answer.step, error);
end;
$$;

create or replace function earmark_private.decide_reply(
    saga earmark_private.sagas, definition earmark_private.saga_definitions, message earmark_private.messages,
    clock timestamptz, message_id uuid, outcome text, result jsonb, error text
)
returns earmark_private.saga_change language plpgsql as $$
declare
    place integer := array_position(definition.step_names, message.subject);
    answer earmark_private.saga_history;
    change earmark_private.saga_change;
begin
    -- The saga is null if the message is no saga's, and the message is null if it has left the outbox.
    outcome := earmark_private.checked_keyword('outcome', outcome, '{succeeded,failed}');
    result := case when result is null then '{}' else earmark_private.checked_payload('result', result) end;
    error := earmark_private.plain_text(error);
    if saga.saga_id is null then
        perform earmark_private.not_found(
            'message_id', message_id::text, 'reply answers a saga''s message. earmark.ack_message answers an event.'
        );
    elsif place is null then
        return earmark_private.decide_further_answer(saga, definition, clock, message_id, outcome, result, error);
    end if;

    answer := earmark_private.history_of_message(message, clock, outcome, result, error);
    change.outcome := 'applied';
    if message.overdue then
        change.incidents := earmark_private.silence_ended(message);
    end if;
    if outcome = 'succeeded' then
        return earmark_private.take_success(change, saga, definition.steps, place, answer);
    end if;
    return earmark_private.take_failure(change, saga, definition, place, answer, error);
end;
$$;
