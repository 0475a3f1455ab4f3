-- A step's way into the outbox, and out of it into the history. The saga is locked throughout.
-- A message's subject is its step, so it is a compensation exactly when its kind is another name.

create or replace function earmark_private.phase(step text, kind text)
returns text language sql immutable
return case when kind = step then 'forward' else 'compensation' end;

grant execute on function earmark_private.phase to earmark_reader;

-- A version 7 uuid. These ids are kept for ever, and in order of time they touch only an index's last pages.
create or replace function earmark_private.ordered_uuid()
returns uuid language sql volatile as $$
    select encode(
        int8send((date_part('epoch', clock_timestamp()) * 1000)::bigint << 16 | 28672)
        || substr(uuid_send(gen_random_uuid()), 9),
        'hex'
    )::uuid;
$$;

create or replace function earmark_private.step_kind(saga earmark_private.sagas, step earmark_private.step)
returns text language sql immutable as $$
    select case when (saga).state = 'running' then (step).name else (step).compensation end;
$$;

create or replace function earmark_private.step_payload(saga earmark_private.sagas, step earmark_private.step)
returns jsonb language plpgsql stable as $$
declare
    payload jsonb := to_jsonb((
        saga.name, step.name, saga.input, earmark_private.phase(step.name, earmark_private.step_kind(saga, step)),
        saga.results, saga.saga_id, saga.business_id
    )::earmark_private.step_payload);
begin
    if saga.failure is not null then
        return payload || jsonb_build_object('failure', saga.failure);
    end if;
    return payload;
end;
$$;

create or replace function earmark_private.send_step(
    context earmark_private.config, saga earmark_private.sagas, step earmark_private.step, delay interval
)
returns uuid language sql as $$
    select earmark_private.send_message(
        context, 'saga', (saga).saga_id, (step).channel, (step).name, earmark_private.step_kind(saga, step),
        earmark_private.step_payload(saga, step), (context).clock + delay, (step).timeout,
        earmark_private.ordered_uuid()
    );
$$;

-- What the history keeps of a message.
create or replace function earmark_private.ended(
    message earmark_private.messages, clock timestamptz, outcome text, result jsonb, error text
)
returns earmark_private.saga_history language sql immutable as $$
    select (
        (message).ordinal, (message).created_at, clock, (message).claimed_at, (message).message_id, (message).attempt,
        (message).key, (message).subject, (message).kind, (message).channel, outcome, result,
        coalesce(error, (message).last_error)
    )::earmark_private.saga_history;
$$;

create or replace function earmark_private.retire_message(
    context earmark_private.config, message earmark_private.messages, outcome text, result jsonb, error text
)
returns void language plpgsql as $$
begin
    insert into earmark_private.saga_history
    select (earmark_private.ended(message, context.clock, outcome, result, error)).*;
    perform earmark_private.remove_message(context, message.key, message.channel, message.subject, message.kind);
end;
$$;

-- For what happens to a step without a message.
create or replace function earmark_private.record_step(
    context earmark_private.config, saga_id text, step earmark_private.step, kind text, outcome text
)
returns void language sql as $$
    insert into earmark_private.saga_history (
        ordinal, sent_at, ended_at, attempts, saga_id, step, kind, channel, outcome
    )
    values (
        nextval('earmark_private.messages_ordinal_seq'), (context).clock, (context).clock, 0, saga_id, (step).name,
        kind, (step).channel, outcome
    );
$$;

-- Null if the message is no saga's. One snapshot has it in the outbox or in the history, whoever is moving it.
-- It returns a table so that the planner inlines it.
create or replace function earmark_private.saga_of(message_id uuid)
returns table (saga_id text) language sql stable as $$
    select coalesce(
        (
            select m.key from earmark_private.messages as m
            where m.message_id = saga_of.message_id and m.owner_kind = 'saga'
        ),
        (select h.saga_id from earmark_private.saga_history as h where h.message_id = saga_of.message_id)
    );
$$;

-- All null if the step has no message in the outbox.
create or replace function earmark_private.open_message(saga_id text, step text)
returns earmark_private.messages language plpgsql as $$
declare
    message earmark_private.messages;
begin
    select * into message
    from earmark_private.messages as m
    where m.key = saga_id collate "C" and m.subject = step collate "C" and m.owner_kind = 'saga';
    return message;
end;
$$;
