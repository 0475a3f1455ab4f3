-- Beginning a step, and sending a task. A task is what one message is about: a step, or one item of a step with
-- for_each. Its arguments are read once, when the step is reached, and saga_tasks keeps them for its later messages.

create or replace function earmark_private.load_task(saga earmark_private.sagas, step earmark_private.step, task text)
returns earmark_private.saga_tasks language plpgsql stable as $$
#variable_conflict use_variable
declare
    loaded earmark_private.saga_tasks;
begin
    -- A task that has no row has only its name.
    if step.is_elaborate then
        select * into loaded
        from earmark_private.saga_tasks as t
        where t.saga_id = saga.saga_id and t.task = task collate "C";
    end if;
    loaded.task := task;
    return loaded;
end;
$$;

create or replace function earmark_private.new_wait(
    saga earmark_private.sagas, task text, kind text, since timestamptz, due_at timestamptz
)
returns earmark_private.saga_waits language sql volatile as $$
    select (earmark_private.next_ordinal(), since, due_at, (saga).saga_id, task, kind)::earmark_private.saga_waits;
$$;

create or replace function earmark_private.key_to_undo(
    saga earmark_private.sagas, task earmark_private.saga_tasks, unwritten earmark_private.saga_history[]
)
returns uuid language plpgsql stable as $$
declare
    key uuid;
begin
    -- A message that was written before there were keys went by its id. No item is that old.
    if task.item_index is null then
        select known.message_id into key
        from (
            select * from earmark_private.saga_history as h where h.saga_id = saga.saga_id
            union all
            select * from unnest(unwritten)
        ) as known
        where known.step = task.task and known.kind = task.task and known.idempotency_key is null
            and known.message_id is not null;
    end if;
    -- A step that is undone lies before the pivot, where it is sent once.
    return coalesce(key, earmark_private.idempotency_key(saga.name, saga.business_id, task.task, 'forward', 0));
end;
$$;

create or replace function earmark_private.message_for(
    saga earmark_private.sagas, step earmark_private.step, task earmark_private.saga_tasks, deliver_at timestamptz,
    failures integer default 0
)
returns earmark_private.outgoing_step language plpgsql as $$
declare
    message earmark_private.outgoing_step := earmark_private.outgoing_step(saga, step, deliver_at);
begin
    -- The task's message while the saga runs, and its compensation's once the saga has turned back.
    message.step := task.task;
    message.kind := earmark_private.step_kind(saga, step);
    message.idempotency_key := earmark_private.idempotency_key(
        saga.name, saga.business_id, task.task, earmark_private.phase(task.task, task.item_index, message.kind),
        failures
    );
    message.item_index := task.item_index;
    message.fields := task.fields;
    message.results_before := case when task.item_index is not null then task.reached_ordinal end;
    message.retry := step.retry;
    message.is_order := step.sort = 'order';
    if saga.failure is not null then
        message.answer_due_at := deliver_at + coalesce(step.timeout, earmark_private.usual_timeout());
    elsif step.expires and saga.restored is not true then
        message.expires_at := message.answer_due_at;
        message.answer_due_at := null;
    end if;
    return message;
end;
$$;

create or replace function earmark_private.send_task(
    change earmark_private.saga_change, saga earmark_private.sagas, step earmark_private.step,
    task earmark_private.saga_tasks, deliver_at timestamptz, failures integer default 0
)
returns earmark_private.saga_change language plpgsql as $$
declare
    message earmark_private.outgoing_step;
begin
    if task.fields is null and (step.arguments is not null or step.for_each is not null) then
        change.incidents := change.incidents || earmark_private.saga_incident(
            step => step.name, kind => 'compensation_failing',
            detail => format(
                '%s: step %s was done by hand because its paths could not be read, so its compensation %s has no '
                'arguments either. Undo it by hand, and skip.',
                earmark_private.saga_in_words(saga), step.name, step.compensation
            )
        );
        return change;
    end if;

    message := earmark_private.message_for(saga, step, task, deliver_at, failures);
    if saga.failure is not null then
        message.fields := coalesce(message.fields, '{}')
            || jsonb_build_object('undoes', earmark_private.key_to_undo(saga, task, change.ended))
            || case
                when step.sort = 'signal' then '{"signalled": true}'
                when task.result is not null then earmark_private.own_result(task.task, task.result)
                else '{}'
            end;
    end if;
    change.sent := change.sent || message;
    return change;
end;
$$;

create or replace function earmark_private.own_result(task text, result jsonb)
returns jsonb language sql immutable as $$
    -- The fields that tell an item's compensation of the item's success.
    select jsonb_build_object('results', jsonb_build_object(task, result));
$$;

create or replace function earmark_private.read_tasks(
    saga earmark_private.sagas, step earmark_private.step, facts jsonb
)
returns earmark_private.saga_tasks[] language plpgsql as $$
declare
    task earmark_private.saga_tasks;
begin
    -- Empty if for_each matches nothing.
    task.reached_ordinal := earmark_private.next_ordinal();
    task.saga_id := saga.saga_id;
    task.step := step.name;
    task.task := step.name;
    if step.for_each is not null then
        return earmark_private.read_items(step, task, facts);
    elsif step.arguments is not null then
        task.fields := earmark_private.bounded_fields(
            jsonb_build_object('with', earmark_private.filled_in(step.arguments, facts))
        );
    end if;
    return array[task];
end;
$$;

create or replace function earmark_private.bounded_fields(fields jsonb)
returns jsonb language sql stable as $$
    select case
        when pg_column_size(fields) <= 4 * 1048576 then fields
        else earmark_private.unreadable('a message''s item and arguments must be at most 4 MiB')
    end;
$$;

create or replace function earmark_private.begin_step(
    change earmark_private.saga_change, saga earmark_private.sagas, step earmark_private.step, place integer,
    facts jsonb, clock timestamptz
)
returns earmark_private.saga_change language plpgsql as $$
#variable_conflict use_variable
declare
    reading text := 'require';
    is_needed boolean := step.condition is null or earmark_private.condition_holds(step.condition, facts);
    -- A wait counts from when the one before it ended, however late the sweep is. A message cannot be answered before
    -- it is written, so its timeout counts from then.
    since timestamptz := coalesce(change.reached_at, clock);
    wakes_at timestamptz := since + step.sleep;
    tasks earmark_private.saga_tasks[];
    trouble text;
begin
    -- A step that has a condition, or is elaborate.
    begin
        if is_needed and step.requirement is not null then
            is_needed := earmark_private.requirement_holds(step.requirement, facts);
        end if;
        if is_needed and step.sleep_until is not null then
            reading := 'sleep_until';
            wakes_at := greatest(earmark_private.time_at(step.sleep_until, facts), since);
        end if;
        if is_needed then
            reading := concat_ws(
                ' or ', case when step.for_each is not null then 'for_each' end,
                case when step.arguments is not null then 'with' end
            );
            tasks := earmark_private.read_tasks(saga, step, facts);
        end if;
    exception when data_exception or feature_not_supported or program_limit_exceeded then
        trouble := earmark_private.why_unreadable(sqlstate, sqlerrm);
    end;

    saga.progress[place] := 'sent';
    if trouble is not null then
        saga.progress[place] := 'bad';
        change.incidents := change.incidents || earmark_private.saga_incident(
            step => step.name, kind => 'bad_step',
            detail => format(
                '%s: step %s was not sent, because its %s cannot be read: %s. Do it by hand and skip, or compensate '
                'if the pivot is not sent. earmark.saga_payloads has the input and results.',
                earmark_private.saga_in_words(saga), step.name, reading, trouble
            )
        );
    elsif not is_needed or cardinality(tasks) = 0 then
        saga.progress[place] := 'no_effect';
        change.ended := change.ended || earmark_private.history_of_step(saga, step, clock, 'not_needed');
    elsif step.sort in ('timer', 'signal') then
        change.waits := change.waits
            || earmark_private.new_wait(saga, step.name, step.sort, since, coalesce(wakes_at, since + step.timeout));
    else
        change.sent := change.sent || array(
            select earmark_private.message_for(saga, step, t, deliver_at => clock)
            from unnest(tasks) as t
            where t.progress is distinct from 'pending'
        );
    end if;
    if tasks[1].fields is not null then
        change.tasks := change.tasks || tasks;
    end if;
    change.saga := saga;
    return change;
end;
$$;
