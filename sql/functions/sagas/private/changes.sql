-- The parts that decisions are made of. A decision takes a locked saga and returns a saga_change. It may read
-- that saga's stored rows, and writes nothing.

create or replace function earmark_private.ordered_uuid()
returns uuid language plpgsql as $$
begin
    -- A version 7 uuid. These ids are kept for ever, and in order of time they touch only an index's last pages.
    return encode(
        int8send((date_part('epoch', clock_timestamp()) * 1000)::bigint << 16 | 28672)
        || substr(uuid_send(gen_random_uuid()), 9),
        'hex'
    )::uuid;
end;
$$;

create or replace function earmark_private.next_ordinal()
returns bigint language sql volatile as $$
    -- Drawn as a step is reached, so that steps with a message and steps without one are listed in one order.
    select nextval('earmark_private.messages_ordinal_seq');
$$;

create or replace function earmark_private.step_kind(saga earmark_private.sagas, step earmark_private.step)
returns text language sql immutable as $$
    select case when (saga).failure is null then (step).name else (step).compensation end;
$$;

create or replace function earmark_private.usual_timeout()
returns interval language sql immutable as $$
    select interval '5 minutes';
$$;

create or replace function earmark_private.idempotency_key(
    name text, business_id text, task text, phase text, failures integer
)
returns uuid language sql stable as $$
    -- Fixed for all releases. It has nothing random in it, so a restored copy sends the key that the original sent.
    -- It is the first half of a SHA-256, with two bytes set so that services that check see a version 8 uuid.
    -- Speed: the text is that of jsonb_build_array, for a third of the cost. No id has a control character.
    select encode(set_byte(set_byte(substr(sha256(convert_to(
        '["' || replace(
            replace(replace(name || e'\t' || business_id || e'\t' || task, e'\\', e'\\\\'), '"', e'\\"'), e'\t', '", "'
        ) || ('", "' || phase || '", ' || failures::text || ']'),
        'UTF8'
    )), 1, 16), 6, 128), 8, 128), 'hex')::uuid;
$$;

create or replace function earmark_private.outgoing_step(
    saga earmark_private.sagas, step earmark_private.step, deliver_at timestamptz
)
returns earmark_private.outgoing_step language sql volatile as $$
    -- The first message of a step that is not elaborate. send_task makes all others from this.
    select (
        earmark_private.ordered_uuid(), earmark_private.next_ordinal(), (saga).saga_id, (step).name, (step).name,
        (step).channel, (saga).result_count, deliver_at, deliver_at + (step).timeout,
        earmark_private.idempotency_key((saga).name, (saga).business_id, (step).name, 'forward', 0),
        null, null, null, null, null, null
    )::earmark_private.outgoing_step;
$$;

create or replace function earmark_private.saga_in_words(saga earmark_private.sagas)
returns text language sql immutable as $$
    select 'Saga ' || (saga).name || ' ' || earmark_private.quoted((saga).business_id);
$$;

create or replace function earmark_private.saga_incident(step text, kind text, detail text, about text default '')
returns earmark_private.saga_incident language sql immutable as $$
    select (step, kind, about, detail)::earmark_private.saga_incident;
$$;

create or replace function earmark_private.history_of_message(
    message earmark_private.messages, clock timestamptz, outcome text, result jsonb default null,
    error text default null
)
returns earmark_private.saga_history language sql immutable as $$
    select (
        (message).ordinal, (message).created_at, clock, (message).claimed_at, (message).message_id, (message).attempt,
        (message).key, (message).subject, (message).kind, (message).channel, outcome, result,
        coalesce(error, (message).last_error), null, (message).idempotency_key, (message).item_index, null
    )::earmark_private.saga_history;
$$;

create or replace function earmark_private.history_of_step(
    saga earmark_private.sagas, step earmark_private.step, clock timestamptz, outcome text
)
returns earmark_private.saga_history language plpgsql as $$
declare
    history earmark_private.saga_history;
begin
    -- For what happens to a step without a message.
    history.ordinal := earmark_private.next_ordinal();
    history.sent_at := clock;
    history.ended_at := clock;
    history.attempts := 0;
    history.saga_id := saga.saga_id;
    history.step := step.name;
    history.kind := earmark_private.step_kind(saga, step);
    history.channel := step.channel;
    history.outcome := outcome;
    return history;
end;
$$;

create or replace function earmark_private.silence_ended(message earmark_private.messages)
returns earmark_private.saga_incident[] language sql immutable as $$
    -- A message that leaves the outbox closes its incident, if it has one.
    select case
        when (message).overdue then array[earmark_private.saga_incident(
            step => (message).subject, kind => 'unanswered', about => (message).kind, detail => null
        )]
    end;
$$;

create or replace function earmark_private.take_back(
    change earmark_private.saga_change, message earmark_private.messages, clock timestamptz, outcome text
)
returns earmark_private.saga_change language plpgsql immutable as $$
begin
    change.ended := change.ended || earmark_private.history_of_message(message, clock, outcome);
    change.incidents := change.incidents || earmark_private.silence_ended(message);
    return change;
end;
$$;

create or replace function earmark_private.refuse_results(bytes integer)
returns integer language plpgsql stable as $$
begin
    raise exception 'a saga''s results must be at most 240 MiB in all, got % bytes', bytes
        using errcode = 'MK006', hint = 'Store this one elsewhere and pass its key.';
end;
$$;

create or replace function earmark_private.checked_result_bytes(saga earmark_private.sagas, result jsonb)
returns integer language sql stable as $$
    -- The size of the saga's results with one more, which #> gives uncompressed. A jsonb holds 256 MiB, and a
    -- payload that could not be made would fail every claim on its channel.
    select case
        when (saga).result_bytes + pg_column_size(result #> '{}') > 240 * 1048576
            then earmark_private.refuse_results((saga).result_bytes + pg_column_size(result #> '{}'))
        else (saga).result_bytes + coalesce(pg_column_size(result #> '{}'), 0)
    end;
$$;
