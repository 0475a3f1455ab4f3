-- Reading a saga's stored rows.

create or replace function earmark_private.step_of(task text, item_index integer)
returns text language sql immutable
return case when item_index is null then task else left(task, -2 - length(item_index::text)) end;

create or replace function earmark_private.phase(task text, item_index integer, kind text)
returns text language sql immutable
return case when kind = earmark_private.step_of(task, item_index) then 'forward' else 'compensation' end;

comment on function earmark_private.phase is
'A message is a compensation exactly when its kind is not its step''s name.';
grant execute on function earmark_private.step_of, earmark_private.phase to earmark_reader;

create or replace function earmark_private.place_of(definition earmark_private.saga_definitions, task text)
returns integer language sql immutable as $$
    -- No step is named like an item of another.
    select coalesce(
        array_position((definition).step_names, task),
        array_position((definition).step_names, substring(task from '^(.*)\[\d+\]$'))
    );
$$;

create or replace function earmark_private.lock_saga(name text, business_id text)
returns earmark_private.sagas language plpgsql as $$
#variable_conflict use_variable
declare
    saga earmark_private.sagas;
begin
    name := earmark_private.checked_id('name', name);
    select * into saga
    from earmark_private.sagas as s
    where s.name = name collate "C" and s.business_id = business_id collate "C"
    for update;
    if not found then
        perform earmark_private.not_found(
            'business_id', business_id, format('earmark.sagas lists those named %s.', earmark_private.quoted(name))
        );
    end if;
    return saga;
end;
$$;

create or replace function earmark_private.load_saga(saga_id text)
returns earmark_private.sagas language plpgsql stable as $$
#variable_conflict use_variable
begin
    return (select s from earmark_private.sagas as s where s.saga_id = saga_id collate "C");
end;
$$;

create or replace function earmark_private.state_of_saga(finished_at timestamptz, failure jsonb)
returns text language sql immutable
return case
    when failure is null and finished_at is null then 'running'
    when failure is null then 'completed'
    when finished_at is null then 'compensating'
    else 'compensated'
end;

comment on function earmark_private.state_of_saga is
'The view sagas adds waiting, which is running with a message that has met silence.';
grant execute on function earmark_private.state_of_saga to earmark_reader;

create or replace function earmark_private.saga_of(message_id uuid)
returns table (saga_id text) language sql stable as $$
    -- Null if the message is no saga's. One snapshot has it in the outbox or in the history, whoever is moving it.
    -- Planner: it returns a table so as to be inlined.
    select coalesce(
        (
            select m.key from earmark_private.messages as m
            where m.message_id = saga_of.message_id and m.owner_kind = 'saga'
        ),
        (select h.saga_id from earmark_private.saga_history as h where h.message_id = saga_of.message_id)
    );
$$;

create or replace function earmark_private.open_message(saga_id text, task text)
returns earmark_private.messages language plpgsql stable as $$
declare
    message earmark_private.messages;
begin
    -- All null if the task has no message in the outbox.
    select * into message
    from earmark_private.messages as m
    where m.key = saga_id collate "C" and m.subject = task collate "C" and m.owner_kind = 'saga';
    return message;
end;
$$;

create or replace function earmark_private.saga_facts(
    saga earmark_private.sagas, unwritten earmark_private.saga_history[]
)
returns jsonb language plpgsql stable as $$
begin
    -- What a condition is judged on: the input, the stored results, and one that is about to be stored.
    return jsonb_build_object('input', saga.input, 'results', (
        select coalesce(jsonb_object_agg(known.step, known.result), '{}')
        from (
            select r.step, r.result from earmark_private.saga_results as r where r.saga_id = saga.saga_id
            union all
            select e.step, coalesce(e.result, '{}') from unnest(unwritten) as e where e.result_number is not null
        ) as known
    ));
end;
$$;

create or replace function earmark_private.times_ended(saga_id text, task text, kind text, outcome text)
returns integer language plpgsql stable as $$
#variable_conflict use_variable
begin
    -- How often a task, or its compensation, has failed or has been done by hand.
    return (
        select count(*)
        from earmark_private.saga_history as h
        where h.saga_id = saga_id collate "C" and h.step = task collate "C" and h.kind = kind collate "C"
            and h.outcome = any('{failed,done_by_hand}') and h.outcome = outcome
    );
end;
$$;
