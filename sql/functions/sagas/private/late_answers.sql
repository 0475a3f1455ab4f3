-- Answers to messages that have left the outbox.

create or replace function earmark_private.hold_reply(
    change earmark_private.saga_change, past earmark_private.saga_history, clock timestamptz,
    outcome text, result jsonb, error text
)
returns earmark_private.saga_change language plpgsql stable as $$
declare
    saga earmark_private.sagas := change.saga;
    held earmark_private.held_replies;
begin
    held.received_at := clock;
    held.digest := coalesce(jsonb_hash_extended(result, 0), 0);
    held.message_id := past.message_id;
    held.saga_id := saga.saga_id;
    held.outcome := outcome;
    held.result := result;
    held.error := error;
    change.outcome := 'held';
    -- A repeat does not reopen what an operator has dismissed.
    if exists (
        select from earmark_private.held_replies as r
        where r.saga_id = held.saga_id and r.message_id = held.message_id
            and r.outcome = held.outcome and r.digest = held.digest
    ) then
        return change;
    end if;

    change.held := held;
    change.incidents := change.incidents || earmark_private.saga_incident(
        step => past.step, kind => 'contradiction', about => past.message_id::text,
        detail => format(
            '%s: the %s message %s on channel %s is on record as %s, and was then answered "%s"%s. '
            'The saga goes by the record. earmark.held_replies has both.',
            earmark_private.saga_in_words(saga), past.kind, past.message_id, past.channel,
            past.outcome, outcome, case when outcome = past.outcome then ' with another result' end
        )
    );
    return change;
end;
$$;

create or replace function earmark_private.learn_outcome(
    change earmark_private.saga_change, steps earmark_private.step[], place integer
)
returns earmark_private.saga_change language plpgsql as $$
declare
    saga earmark_private.sagas := change.saga;
    answer earmark_private.saga_history := change.answered_late;
    undo earmark_private.messages := earmark_private.open_message(saga.saga_id, answer.step);
    item earmark_private.saga_tasks := earmark_private.load_task(saga, steps[place], answer.step);
    progress text := coalesce(item.progress, saga.progress[place]);
begin
    -- The saga turned back without this answer. A success gives the compensation a result to work with, and a
    -- failure makes it needless, unless it has been delivered already.
    if answer.outcome = 'succeeded' then
        saga.result_bytes := earmark_private.checked_result_bytes(saga, answer.result);
        change.informed_id := undo.message_id;
        item.result := answer.result;
        if answer.item_index is null then
            saga.result_count := saga.result_count + 1;
            change.answered_late.result_number := saga.result_count;
        end if;
    elsif progress = 'unknown' then
        progress := 'no_effect';
    elsif undo.attempt = 0 then
        progress := 'no_effect';
        saga.progress[place] := 'unknown';  -- Other items may be left to undo.
        change := earmark_private.take_back(change, undo, answer.ended_at, 'withdrawn');
    end if;

    if answer.item_index is null then
        saga.progress[place] := progress;
    else
        item.progress := progress;
        change.tasks := array[item];
    end if;
    change.saga_write := 'update';
    return earmark_private.go_back(change, saga, steps, answer.ended_at);
end;
$$;

create or replace function earmark_private.success_after_undo(
    saga earmark_private.sagas, step earmark_private.step, place integer, answer earmark_private.saga_history,
    fenced boolean
)
returns earmark_private.saga_incident[] language plpgsql stable as $$
declare
    undo text := step.compensation;
    progress text := coalesce((earmark_private.load_task(saga, step, answer.step)).progress, saga.progress[place]);
    has_left boolean := progress = 'undone' or (earmark_private.open_message(saga.saga_id, answer.step)).attempt > 0
        or earmark_private.times_ended(saga.saga_id, answer.step, undo, 'failed') > 0;
    -- No inbox has seen a compensation that a person did.
    was_by_hand boolean := earmark_private.times_ended(saga.saga_id, answer.step, undo, 'done_by_hand') > 0;
begin
    -- The incident for an unknown step's success, if its compensation may have come first and found nothing.
    if (was_by_hand or has_left and fenced is not true) is not true then
        return null;
    end if;
    return array[earmark_private.saga_incident(
        step => answer.step, kind => 'late_success', about => answer.message_id::text,
        detail => format(
            '%s: step %s succeeded on channel %s after its compensation %s had left, so it may still stand. '
            'Its idempotency_key is %s. Undo it by hand if need be, and dismiss. earmark.saga_payloads has its result.',
            earmark_private.saga_in_words(saga), answer.step, answer.channel, undo,
            coalesce(answer.idempotency_key, answer.message_id)
        )
    )];
end;
$$;

create or replace function earmark_private.decide_further_answer(
    saga earmark_private.sagas, definition earmark_private.saga_definitions, clock timestamptz,
    message_id uuid, outcome text, result jsonb, error text, fenced boolean
)
returns earmark_private.saga_change language plpgsql as $$
#variable_conflict use_variable
declare
    past earmark_private.saga_history := (
        select h from earmark_private.saga_history as h where h.message_id = message_id
    );
    place integer := earmark_private.place_of(definition, past.step);
    undo text := (definition.steps[place]).compensation;
    was_unknown boolean := past.outcome = 'unknown';
    -- A message withdrawn unclaimed was taken to have had no effect. It matters if it had one to undo.
    is_harmless boolean := past.outcome = 'withdrawn' and (outcome = 'failed' or undo is null or undo = past.kind);
    is_repeat boolean := past.outcome = outcome and (past.result = result or saga.redacted_at is not null)
        or (past.outcome, outcome) = ('done_by_hand', 'succeeded');
    change earmark_private.saga_change;
begin
    change.saga := saga;
    if saga.redacted_at is not null then
        result := null;
        error := null;
    end if;
    if is_repeat then
        change.outcome := 'duplicate';
        return change;
    elsif not (was_unknown or is_harmless) then
        return earmark_private.hold_reply(change, past, clock, outcome, result, error);
    end if;

    past.outcome := outcome;
    past.result := result;
    past.error := coalesce(error, past.error);
    past.ended_at := clock;
    change.answered_late := past;
    change.outcome := 'applied';
    if was_unknown and outcome = 'succeeded' then
        change.incidents := earmark_private.success_after_undo(saga, definition.steps[place], place, past, fenced);
    end if;
    if was_unknown and saga.finished_at is null then
        return earmark_private.learn_outcome(change, definition.steps, place);
    end if;
    return change;
end;
$$;
