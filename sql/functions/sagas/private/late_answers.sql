-- Answers to messages that have left the outbox.

create or replace function earmark_private.hold_reply(
    context earmark_private.config, saga earmark_private.sagas, past earmark_private.saga_history,
    outcome text, result jsonb, error text
)
returns void language plpgsql as $$
begin
    insert into earmark_private.held_replies (received_at, digest, message_id, saga_id, outcome, result, error)
    values (context.clock, jsonb_hash_extended(result, 0), past.message_id, saga.saga_id, outcome, result, error)
    on conflict do nothing;
    -- A repeat does not reopen what an operator has dismissed.
    if found then
        perform earmark_private.set_incident(
            context, 'saga', saga.saga_id, past.step, 'contradiction',
            format(
                'Saga %s %s: the %s message %s on channel %s is on record as %s, and was then answered "%s"%s. '
                'The saga goes by the record. earmark.held_replies has both.',
                saga.name, earmark_private.quoted(saga.business_id), past.kind, past.message_id, past.channel,
                past.outcome, outcome, case when outcome = past.outcome then ' with another result' end
            ),
            past.message_id::text
        );
    end if;
end;
$$;

-- The saga turned back without this answer. A success gives the compensation a result to work with, and a
-- failure makes it needless, unless it has been delivered already.
create or replace function earmark_private.take_late_answer(
    context earmark_private.config, saga earmark_private.sagas, step text, outcome text, result jsonb
)
returns void language plpgsql as $$
declare
    definition earmark_private.saga_definitions := earmark_private.definition_of(saga);
    place integer := array_position(definition.step_names, step);
    undo earmark_private.messages := earmark_private.open_message(saga.saga_id, step);
begin
    if saga.finished_at is not null then
        return;
    elsif outcome = 'succeeded' then
        saga.results[step] := result;
        update earmark_private.messages as m
        set payload = jsonb_set(m.payload, '{results}', saga.results)
        where m.message_id = undo.message_id;
    elsif saga.progress[place] = 'unknown' then
        saga.progress[place] := 'no_effect';
    elsif undo.attempt = 0 then
        saga.progress[place] := 'no_effect';
        perform earmark_private.retire_message(context, undo, 'withdrawn', null, null);
    end if;
    perform earmark_private.save_saga(context, saga, definition.steps);
end;
$$;

create or replace function earmark_private.answer_again(
    context earmark_private.config, saga earmark_private.sagas, message_id uuid, outcome text, result jsonb,
    error text
)
returns text language plpgsql as $$
#variable_conflict use_variable
declare
    definition earmark_private.saga_definitions := earmark_private.definition_of(saga);
    past earmark_private.saga_history;
    undo text;
begin
    select * into past from earmark_private.saga_history as h where h.message_id = message_id;
    undo := (definition.steps[array_position(definition.step_names, past.step)]).compensation;

    -- A message withdrawn unclaimed was taken to have had no effect. It matters if it had one to undo.
    if past.outcome = 'unknown'
        or past.outcome = 'withdrawn' and (outcome = 'failed' or undo is null or undo = past.kind) then
        update earmark_private.saga_history as h
        set outcome = outcome, result = result, error = coalesce(error, h.error), ended_at = context.clock
        where h.message_id = message_id;
        if past.outcome = 'unknown' then
            perform earmark_private.take_late_answer(context, saga, past.step, outcome, result);
        end if;
        return 'applied';
    elsif (past.outcome, past.result) = (outcome, result)
        or (past.outcome, outcome) = ('done_by_hand', 'succeeded') then
        return 'duplicate';
    end if;
    perform earmark_private.hold_reply(context, saga, past, outcome, result, error);
    return 'held';
end;
$$;
