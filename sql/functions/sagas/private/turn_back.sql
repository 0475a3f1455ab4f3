-- Turning back takes back all that is under way. A message that nobody has claimed never left the database.

create or replace function earmark_private.take_back_items(
    change earmark_private.saga_change, step earmark_private.step, clock timestamptz
)
returns earmark_private.saga_change language plpgsql as $$
declare
    saga earmark_private.sagas := change.saga;
    answered uuid := (change.ended)[1].message_id;
    message earmark_private.messages;
    item earmark_private.saga_tasks;
    ended earmark_private.saga_history[];
    items earmark_private.saga_tasks[];
    incidents earmark_private.saga_incident[];
begin
    -- The messages of a step's items, but for the one whose failure is being decided.
    for message in
        select * from earmark_private.messages as m
        where m.key = saga.saga_id and m.owner_kind = 'saga' and m.kind = step.name
            and m.message_id is distinct from answered
    loop
        item := earmark_private.load_task(saga, step, message.subject);
        item.progress := earmark_private.progress_when_taken_back(message);
        items := items || item;
        ended := ended
            || earmark_private.history_of_message(message, clock, earmark_private.outcome_when_taken_back(message));
        if message.overdue then
            -- Speed: an element is appended in place, where an array would copy all those before it.
            incidents := incidents || (earmark_private.silence_ended(message))[1];
        end if;
    end loop;
    change.tasks := change.tasks || items;
    change.ended := change.ended || ended;
    change.incidents := change.incidents || incidents;
    return change;
end;
$$;

create or replace function earmark_private.outcome_when_taken_back(message earmark_private.messages)
returns text language sql immutable as $$
    select case when (message).attempt > 0 then 'unknown' else 'withdrawn' end;
$$;

create or replace function earmark_private.progress_when_taken_back(message earmark_private.messages)
returns text language sql immutable as $$
    select case earmark_private.outcome_when_taken_back(message) when 'unknown' then 'unknown' else 'no_effect' end;
$$;

create or replace function earmark_private.doubt_after_restore(
    saga earmark_private.sagas, steps earmark_private.step[], progress_before text[], task text
)
returns earmark_private.saga_incident[] language sql stable as $$
    -- A copy undoes only what it knows to have left, and the original may have gone further after the backup.
    select array[earmark_private.saga_incident(
        step => task, kind => 'late_success', about => 'a restore',
        detail => format(
            '%s was live at a restore, and has turned back. After the backup the original may have done %s. Nothing '
            'will undo what this copy did not send. Ask the participants, undo that by hand if need be, and dismiss.',
            earmark_private.saga_in_words(saga), string_agg((steps[place]).name, ', ' order by place)
        )
    )]
    from generate_subscripts(steps, 1) as place
    where (steps[place]).sort is distinct from 'timer' and (
        progress_before[place] in ('pending', 'bad')
        or progress_before[place] = 'sent'
        and ((saga).progress[place] = 'no_effect' or (steps[place]).for_each is not null)
    )
    having count(*) > 0;
$$;

create or replace function earmark_private.turn_back(
    change earmark_private.saga_change, steps earmark_private.step[], clock timestamptz,
    reason text, task text, error text default null, result jsonb default null
)
returns earmark_private.saga_change language plpgsql as $$
declare
    saga earmark_private.sagas := change.saga;
    place integer;
    step earmark_private.step;
    message earmark_private.messages;
begin
    foreach place in array array_positions(saga.progress, 'sent') || array_positions(saga.progress, 'bad') loop
        step := steps[place];
        if saga.progress[place] = 'bad' then
            saga.progress[place] := 'no_effect';
            change.incidents := change.incidents
                || earmark_private.saga_incident(step => step.name, kind => 'bad_step', detail => null);
        elsif step.sort in ('timer', 'signal') then
            saga.progress[place] := 'no_effect';
            change.ended := change.ended || earmark_private.history_of_wait(saga, step, clock, 'withdrawn');
            change.incidents := change.incidents || earmark_private.wait_ended(step);
        elsif step.for_each is not null then
            saga.progress[place] := 'unknown';
            change := earmark_private.take_back_items(change, step, clock);
        else
            message := earmark_private.open_message(saga.saga_id, step.name);
            saga.progress[place] := earmark_private.progress_when_taken_back(message);
            change := earmark_private.take_back(
                change, message, clock, earmark_private.outcome_when_taken_back(message)
            );
        end if;
    end loop;
    if saga.restored then
        change.incidents := change.incidents
            || earmark_private.doubt_after_restore(saga, steps, (change.saga).progress, task);
    end if;
    saga.failure := jsonb_build_object('reason', reason, 'step', task, 'error', error)
        || case when reason = 'failed' then jsonb_build_object('result', result) else '{}' end;
    change.saga_write := 'update';
    return earmark_private.go_back(change, saga, steps, clock);
end;
$$;
