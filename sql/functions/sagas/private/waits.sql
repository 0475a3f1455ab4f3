-- Timers, signals and deadlines. Every call on an elaborate saga begins and ends with catch_up, so what it does never
-- depends on whether the sweep has come first.

create or replace function earmark_private.history_of_wait(
    saga earmark_private.sagas, step earmark_private.step, clock timestamptz, outcome text, result jsonb default null,
    error text default null
)
returns earmark_private.saga_history language plpgsql as $$
declare
    history earmark_private.saga_history := earmark_private.history_of_step(saga, step, clock, outcome);
begin
    select w.ordinal, w.since into strict history.ordinal, history.sent_at
    from earmark_private.saga_waits as w
    where w.saga_id = saga.saga_id and w.task = step.name collate "C";
    history.channel := null;
    history.result := result;
    history.error := error;
    return history;
end;
$$;

create or replace function earmark_private.wait_ended(step earmark_private.step)
returns earmark_private.saga_incident[] language sql immutable as $$
    -- Closes the incidents that a signal may have.
    select case when (step).sort = 'signal' then array[
        earmark_private.saga_incident(step => (step).name, kind => 'unanswered', about => (step).name, detail => null),
        earmark_private.saga_incident(step => (step).name, kind => 'step_failing', detail => null)
    ] end;
$$;

create or replace function earmark_private.load_wait(saga_id text, task text)
returns earmark_private.saga_waits language plpgsql stable as $$
#variable_conflict use_variable
begin
    return (
        select w from earmark_private.saga_waits as w
        where w.saga_id = saga_id collate "C" and w.task = task collate "C"
    );
end;
$$;

create or replace function earmark_private.decide_due_wait(
    saga earmark_private.sagas, definition earmark_private.saga_definitions, clock timestamptz,
    wait earmark_private.saga_waits
)
returns earmark_private.saga_change language plpgsql as $$
declare
    place integer := earmark_private.place_of(definition, wait.task);
    step earmark_private.step := definition.steps[place];
    -- An order that ended in time has met its deadline, though the sweep has yet to give the answer.
    is_met boolean := case when step.sort = 'order' then earmark_private.order_has_met(wait) else false end;
    change earmark_private.saga_change;
begin
    change.saga := saga;
    if wait.kind = 'timer' then
        change.reached_at := wait.due_at;
        return earmark_private.take_success(
            change, saga, definition.steps, place, earmark_private.history_of_wait(saga, step, clock, 'succeeded', '{}')
        );
    elsif step.expires and saga.restored is not true and not is_met then
        return earmark_private.turn_back(change, definition.steps, clock, 'timeout', wait.task);
    end if;

    wait.due_at := null;
    change.waits := array[wait];
    change.saga_write := 'update';
    if is_met then
        return change;
    end if;
    change.incidents := array[earmark_private.saga_incident(
        step => step.name, kind => 'unanswered', about => step.name,
        detail => format(
            '%s: step %s has waited for its signal since %s. %sSend it with earmark.signal_saga, retry to wait as long '
            'again, or skip.',
            earmark_private.saga_in_words(saga), step.name, earmark_private.iso(wait.since),
            case when saga.restored then 'The saga was live at a restore, so the signal may have been lost. ' end
        )
    )];
    return change;
end;
$$;

create or replace function earmark_private.take_signal(
    saga earmark_private.sagas, definition earmark_private.saga_definitions, clock timestamptz,
    signal earmark_private.saga_signals
)
returns earmark_private.saga_change language plpgsql as $$
declare
    place integer := earmark_private.place_of(definition, signal.step);
    step earmark_private.step := definition.steps[place];
    answer earmark_private.saga_history := earmark_private.history_of_wait(
        saga, step, clock, signal.outcome, signal.result, signal.error
    );
    change earmark_private.saga_change;
begin
    change.outcome := 'applied';
    change.reached_at := greatest(answer.sent_at, signal.received_at);
    change.incidents := earmark_private.wait_ended(step);
    if signal.outcome = 'succeeded' then
        return earmark_private.take_success(change, saga, definition.steps, place, answer);
    elsif (place > definition.pivot) is not true then
        return earmark_private.take_failure(change, saga, definition, place, answer, signal.error);
    end if;

    change.saga := saga;
    change.saga_write := 'update';
    change.ended := array[answer];
    change.waits := array[earmark_private.new_wait(
        saga, step.name, 'signal', answer.sent_at, (earmark_private.load_wait(saga.saga_id, step.name)).due_at
    )];
    change.incidents := array[earmark_private.saga_incident(
        step => step.name, kind => 'step_failing',
        detail => format(
            '%s: step %s has had signal %s, which says "failed". Last error: %s. It is past the pivot, so nothing will '
            'be undone, and it goes on waiting for a success. Or do it by hand and skip.',
            earmark_private.saga_in_words(saga), step.name, earmark_private.quoted(signal.signal_id),
            coalesce(signal.error, 'none given')
        )
    )];
    return change;
end;
$$;

create or replace function earmark_private.hold_signal(saga earmark_private.sagas, signal earmark_private.saga_signals)
returns earmark_private.saga_change language plpgsql stable as $$
declare
    words text := format(
        '%s: signal %s says that step %s has %s', earmark_private.saga_in_words(saga),
        earmark_private.quoted(signal.signal_id), signal.step, signal.outcome
    );
    change earmark_private.saga_change;
begin
    -- Its step can never take it. A failure matters only if it denies a success that the saga goes by.
    change.saga := saga;
    change.outcome := 'held';
    if signal.outcome = 'succeeded' then
        change.incidents := array[earmark_private.saga_incident(
            step => signal.step, kind => 'late_success', about => signal.signal_id,
            detail => words || ', but the step can never take it, so nothing will undo it. Undo it by hand if need be, '
                'and dismiss. earmark.saga_signals lists the step''s signals.'
        )];
    elsif exists (
        select from earmark_private.saga_signals as s
        where s.saga_id = saga.saga_id and s.step = signal.step and s.outcome = 'succeeded' and s.state <> 'held'
        union all
        select from earmark_private.saga_history as h
        where h.saga_id = saga.saga_id and h.kind = signal.step and h.outcome = 'done_by_hand'
    ) then
        change.incidents := array[earmark_private.saga_incident(
            step => signal.step, kind => 'contradiction', about => signal.signal_id,
            detail => words || ', but the saga goes by an earlier success. earmark.saga_signals has both.'
        )];
    end if;
    return change;
end;
$$;

create or replace function earmark_private.decide_next_signal(
    saga earmark_private.sagas, definition earmark_private.saga_definitions, clock timestamptz,
    out signal earmark_private.saga_signals, out change earmark_private.saga_change
)
language plpgsql as $$
declare
    stored earmark_private.saga_signals;
    place integer;
    spoken_for text[] := array[]::text[];
begin
    -- The oldest stored signal whose fate is known, and what follows from it. Null if there is none.
    for stored in
        select * from earmark_private.saga_signals as s
        where s.saga_id = saga.saga_id and s.state = 'stored'
        order by s.ordinal
    loop
        place := earmark_private.place_of(definition, stored.step);
        if saga.failure is null and saga.progress[place] = 'sent' then
            change := earmark_private.take_signal(saga, definition, clock, stored);
        elsif saga.failure is not null or saga.progress[place] not in ('pending', 'bad')
            or stored.step = any(spoken_for)
        then
            change := earmark_private.hold_signal(saga, stored);
        elsif stored.outcome = 'succeeded' or (place > definition.pivot) is not true then
            spoken_for := spoken_for || stored.step::text;
        end if;
        if change.outcome is not null then
            signal := stored;
            return;
        end if;
    end loop;
end;
$$;

create or replace function earmark_private.catch_up(context earmark_private.config, saga earmark_private.sagas)
returns earmark_private.sagas language plpgsql as $$
declare
    definition earmark_private.saga_definitions;
    next record;
    wait earmark_private.saga_waits;
    change earmark_private.saga_change;
begin
    -- Brings a locked saga up to its stored signals and to the clock, and returns it.
    if saga.is_elaborate is null then
        return saga;
    end if;
    definition := earmark_private.definition_of(saga);
    loop
        next := earmark_private.decide_next_signal(saga, definition, context.clock);
        change := next.change;
        if change.outcome is not null then
            update earmark_private.saga_signals as s
            set state = change.outcome
            where s.saga_id = saga.saga_id and s.step = (next.signal).step and s.signal_id = (next.signal).signal_id;
        else
            select * into wait
            from earmark_private.saga_waits as w
            where w.saga_id = saga.saga_id
            order by w.due_at, w.ordinal
            limit 1;
            exit when (wait.due_at <= context.clock) is not true;
            change := earmark_private.decide_due_wait(saga, definition, context.clock, wait);
        end if;
        perform earmark_private.write_sagas(context, array[change]);
        saga := change.saga;
    end loop;
    return saga;
end;
$$;

create or replace function earmark_private.apply_change(
    context earmark_private.config, change earmark_private.saga_change
)
returns void language plpgsql as $$
begin
    perform earmark_private.write_sagas(context, array[change]);
    perform earmark_private.catch_up(context, change.saga);
end;
$$;

create or replace view earmark_private.due_saga_wait as
select
    w.due_at,
    'saga'::text as owner_kind,
    w.saga_id as owner_id,
    w.task as subject
from earmark_private.saga_waits as w
where w.due_at is not null;

create or replace function earmark_private.do_saga_wait(context earmark_private.config, saga_id text, task text)
returns boolean language plpgsql as $$
begin
    -- False if another of the saga's waits, earlier in this pass, has taken this one along.
    if ((earmark_private.load_wait(saga_id, task)).due_at <= context.clock) is not true then
        return false;
    end if;
    perform earmark_private.catch_up(context, earmark_private.load_saga(saga_id));
    return true;
end;
$$;

create or replace function earmark_private.lift_deadlines()
returns void language plpgsql as $$
begin
    -- After a restore. An answer or a signal may have been lost, so from now on a timeout only opens an incident.
    perform from earmark_private.sagas as s where s.finished_at is null order by s.saga_id for update;
    update earmark_private.sagas as s set restored = true where s.finished_at is null;
    with lifted as (
        delete from earmark_private.saga_waits as w where w.kind = 'deadline' returning w.saga_id, w.task
    )

    update earmark_private.messages as m
    set answer_due_at = case when not m.overdue then least(m.answer_due_at, m.expires_at) end, expires_at = null
    from lifted as l
    where m.key = l.saga_id and m.subject = l.task and m.owner_kind = 'saga';
end;
$$;
