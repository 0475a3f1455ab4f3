-- What an answer to an open message leads to.

create or replace function earmark_private.take_success(
    change earmark_private.saga_change, saga earmark_private.sagas, steps earmark_private.step[], place integer,
    answer earmark_private.saga_history
)
returns earmark_private.saga_change language plpgsql as $$
begin
    -- A task or its compensation has succeeded, or was done by hand.
    change.saga_write := 'update';
    if answer.item_index is not null then
        return earmark_private.take_success_of_item(change, saga, steps, place, answer);
    elsif saga.progress[place] = 'undoing' then
        saga.progress[place] := 'undone';
    else
        saga.progress[place] := 'succeeded';
        saga.result_bytes := earmark_private.checked_result_bytes(saga, answer.result);
        saga.result_count := saga.result_count + 1;
        answer.result_number := saga.result_count;
    end if;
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
    failures integer := 1 + earmark_private.times_ended(saga.saga_id, answer.step, answer.kind, 'failed');
    is_forward boolean := saga.failure is null;
    in_this_round integer := failures % step.max_attempts;
begin
    -- A step past the pivot, or a compensation, is sent again until it has failed max_attempts times in a row.
    change.saga_write := 'update';
    change.failed_undo := case when not is_forward then step.name end;
    if in_this_round > 0 then
        return earmark_private.send_task(
            change, saga, step, earmark_private.load_task(saga, step, answer.step), failures => failures,
            deliver_at => answer.ended_at + earmark_private.backoff_by(step.retry, in_this_round, saga.saga_id)
        );
    end if;
    change.incidents := change.incidents || earmark_private.saga_incident(
        step => answer.step,
        kind => case when is_forward then 'step_failing' else 'compensation_failing' end,
        detail => format(
            '%s: %s has failed %s time(s) on channel %s. Last error: %s. Last message: %s. %s '
            'Mend the cause and retry, or do it by hand and skip. earmark.saga_payloads has the input and results.',
            earmark_private.saga_in_words(saga),
            case
                when is_forward then 'step ' || answer.step
                else format('compensation %s of step %s', step.compensation, answer.step)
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
declare
    item earmark_private.saga_tasks;
begin
    change.saga := saga;
    change.ended := array[answer];
    if saga.failure is not null or place > definition.pivot then
        return earmark_private.try_again(change, definition.steps[place], answer, error);
    end if;
    if answer.item_index is null then
        change.saga.progress[place] := 'no_effect';
    else
        item := earmark_private.load_task(saga, definition.steps[place], answer.step);
        item.progress := 'no_effect';
        change.tasks := array[item];
    end if;
    return earmark_private.turn_back(
        change, definition.steps, answer.ended_at, 'failed', answer.step, error, answer.result
    );
end;
$$;

create or replace function earmark_private.decide_reply(
    saga earmark_private.sagas, definition earmark_private.saga_definitions, message earmark_private.messages,
    clock timestamptz, message_id uuid, outcome text, result jsonb, error text, fenced boolean
)
returns earmark_private.saga_change language plpgsql as $$
declare
    place integer := array_position(
        definition.step_names, earmark_private.step_of(message.subject, message.item_index)
    );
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
        return earmark_private.decide_further_answer(
            saga, definition, clock, message_id, outcome, result, error, fenced
        );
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

create or replace function earmark_private.check_may_reply(context earmark_private.config, message_id uuid)
returns void language plpgsql stable as $$
#variable_conflict use_variable
declare
    channel text := coalesce(
        (select m.channel from earmark_private.messages as m where m.message_id = message_id),
        (select h.channel from earmark_private.saga_history as h where h.message_id = message_id)
    );
begin
    perform earmark_private.check_channel_role(context, channel);
    if (select c.kind from earmark_private.channels as c where c.channel = channel collate "C") = 'orders' then
        raise exception 'message_id % is an order step''s, so only its order can answer it', message_id
            using errcode = 'MK007', hint = 'Cancel the order or the saga.';
    end if;
end;
$$;
