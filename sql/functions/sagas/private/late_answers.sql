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
    held.digest := jsonb_hash_extended(result, 0);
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
            'Saga %s %s: the %s message %s on channel %s is on record as %s, and was then answered "%s"%s. '
            'The saga goes by the record. earmark.held_replies has both.',
            saga.name, earmark_private.quoted(saga.business_id), past.kind, past.message_id, past.channel,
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
begin
    -- The saga turned back without this answer. A success gives the compensation a result to work with, and a
    -- failure makes it needless, unless it has been delivered already.
    if answer.outcome = 'succeeded' then
        saga.result_bytes := earmark_private.checked_result_bytes(saga, answer.result);
        saga.result_count := saga.result_count + 1;
        change.answered_late.result_number := saga.result_count;
        change.informed_id := undo.message_id;
    elsif saga.progress[place] = 'unknown' then
        saga.progress[place] := 'no_effect';
    elsif undo.attempt = 0 then
        saga.progress[place] := 'no_effect';
        change := earmark_private.take_back(change, undo, answer.ended_at, 'withdrawn');
    end if;
    change.saga_write := 'update';
    return earmark_private.go_back(change, saga, steps, answer.ended_at);
end;
$$;

create or replace function earmark_private.decide_further_answer(
    saga earmark_private.sagas, definition earmark_private.saga_definitions, clock timestamptz,
    message_id uuid, outcome text, result jsonb, error text
)
returns earmark_private.saga_change language plpgsql as $$
#variable_conflict use_variable
declare
    past earmark_private.saga_history := (
        select h from earmark_private.saga_history as h where h.message_id = message_id
    );
    place integer := array_position(definition.step_names, past.step);
    undo text := (definition.steps[place]).compensation;
    was_unknown boolean := past.outcome = 'unknown';
    -- A message withdrawn unclaimed was taken to have had no effect. It matters if it had one to undo.
    is_harmless boolean := past.outcome = 'withdrawn' and (outcome = 'failed' or undo is null or undo = past.kind);
    is_repeat boolean := (past.outcome, past.result) = (outcome, result)
        or (past.outcome, outcome) = ('done_by_hand', 'succeeded');
    change earmark_private.saga_change;
begin
    change.saga := saga;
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
    if was_unknown and saga.finished_at is null then
        return earmark_private.learn_outcome(change, definition.steps, place);
    end if;
    return change;
end;
$$;
