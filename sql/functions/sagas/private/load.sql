-- Reading a saga's stored rows.

create or replace function earmark_private.phase(step text, kind text)
returns text language sql immutable
return case when kind = step then 'forward' else 'compensation' end;

comment on function earmark_private.phase is
'A message''s subject is its step, so it is a compensation exactly when its kind is another name.';
grant execute on function earmark_private.phase to earmark_reader;

create or replace function earmark_private.state_of_saga(finished_at timestamptz, failure jsonb)
returns text language sql immutable as $$
    -- The view `sagas` adds `waiting`, which is `running` with a message that has met silence.
    select case
        when failure is null and finished_at is null then 'running'
        when failure is null then 'completed'
        when finished_at is null then 'compensating'
        else 'compensated'
    end;
$$;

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

create or replace function earmark_private.open_message(saga_id text, step text)
returns earmark_private.messages language plpgsql stable as $$
declare
    message earmark_private.messages;
begin
    -- All null if the step has no message in the outbox.
    select * into message
    from earmark_private.messages as m
    where m.key = saga_id collate "C" and m.subject = step collate "C" and m.owner_kind = 'saga';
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
