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

create or replace function earmark_private.send_step(
    context earmark_private.config, saga earmark_private.sagas, step earmark_private.step, delay interval
)
returns void language plpgsql as $$
declare
    kind text := case when saga.state = 'running' then step.name else step.compensation end;
    payload jsonb := jsonb_build_object(
        'saga_id', saga.saga_id, 'saga', saga.name, 'business_id', saga.business_id, 'step', step.name,
        'phase', earmark_private.phase(step.name, kind), 'input', saga.input, 'results', saga.results
    );
begin
    if saga.failure is not null then
        payload := payload || jsonb_build_object('failure', saga.failure);
    end if;
    perform earmark_private.send_message(
        context, 'saga', saga.saga_id, step.channel, step.name, kind, payload, context.clock + delay, step.timeout,
        earmark_private.ordered_uuid()
    );
end;
$$;

create or replace function earmark_private.retire_message(
    context earmark_private.config, message earmark_private.messages, outcome text, result jsonb, error text
)
returns void language plpgsql as $$
begin
    insert into earmark_private.saga_history (
        ordinal, sent_at, ended_at, claimed_at, message_id, attempts, saga_id, step, kind, channel, outcome,
        result, error
    )
    values (
        message.ordinal, message.created_at, context.clock, message.claimed_at, message.message_id, message.attempt,
        message.key, message.subject, message.kind, message.channel, outcome, result,
        coalesce(error, message.last_error)
    );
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
