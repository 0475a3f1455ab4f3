-- What an operator may do about a saga's incident, and what follows.

create or replace function earmark_private.awaits_order(incident earmark_private.incidents)
returns boolean language sql stable as $$
    -- Is it about an order step, or its compensation, that its order has yet to answer?
    select (incident).owner_kind = 'saga' and (incident).kind = 'unanswered' and exists (
        select from earmark_private.channels as c
        where c.kind = 'orders'
            and c.channel = (earmark_private.open_message((incident).owner_id, (incident).subject)).channel
    );
$$;

create or replace function earmark_private.saga_actions(incident earmark_private.incidents)
returns text[] language sql stable as $$
    select
        case
            when (incident).kind = 'contradiction' then array['dismiss', 'skip']
            when (incident).kind = 'late_success' then array['dismiss']
            when (incident).kind = 'bad_step' then array['skip']
            -- A skip would leave the order live, and its fills unknown to the saga.
            when earmark_private.awaits_order(incident) then array['retry']
            else array['retry', 'skip']
        end
        || array(
            select 'compensate'
            from earmark_private.sagas as s
            -- Turning back would close a late success, and not undo it.
            where s.saga_id = (incident).owner_id and (incident).kind <> 'late_success'
                and earmark_private.can_turn_back(s, (earmark_private.definition_of(s)).pivot)
        );
$$;

create or replace function earmark_private.decide_skip(
    change earmark_private.saga_change, steps earmark_private.step[], place integer, task earmark_private.saga_tasks,
    clock timestamptz
)
returns earmark_private.saga_change language plpgsql as $$
declare
    saga earmark_private.sagas := change.saga;
    step earmark_private.step := steps[place];
    -- The task has a message in the outbox if it is silent, and none if it has failed too often or is bad.
    message earmark_private.messages := earmark_private.open_message(saga.saga_id, task.task);
    answer earmark_private.saga_history;
begin
    if message.message_id is not null then
        answer := earmark_private.history_of_message(message, clock, 'done_by_hand');
    elsif step.sort = 'signal' and saga.progress[place] = 'sent' then
        answer := earmark_private.history_of_wait(saga, step, clock, 'done_by_hand');
        change.incidents := earmark_private.wait_ended(step);
    else
        answer := earmark_private.history_of_step(saga, step, clock, 'done_by_hand');
        answer.step := task.task;
        answer.item_index := task.item_index;
        answer.result := case when step.for_each is not null and saga.progress[place] = 'bad' then '[]'::jsonb end;
    end if;
    return earmark_private.take_success(change, saga, steps, place, answer);
end;
$$;

create or replace function earmark_private.decide_resolution(
    saga earmark_private.sagas, definition earmark_private.saga_definitions, clock timestamptz,
    incident earmark_private.incidents, action text
)
returns earmark_private.saga_change language plpgsql as $$
declare
    place integer := earmark_private.place_of(definition, incident.subject);
    step earmark_private.step := definition.steps[place];
    task earmark_private.saga_tasks := earmark_private.load_task(saga, step, incident.subject);
    wait earmark_private.saga_waits;
    change earmark_private.saga_change;
begin
    change.saga := saga;
    if action = 'compensate' then
        return earmark_private.turn_back(change, definition.steps, clock, 'operator', task.task);
    elsif incident.kind in ('contradiction', 'late_success') then
        return change;
    elsif action = 'skip' then
        return earmark_private.decide_skip(change, definition.steps, place, task, clock);
    end if;

    change.saga_write := 'update';
    if step.sort = 'signal' and saga.progress[place] = 'sent' then
        wait := earmark_private.load_wait(saga.saga_id, step.name);
        wait.due_at := case when incident.kind = 'unanswered' then clock + step.timeout else wait.due_at end;
        change.waits := array[wait];
    elsif incident.kind = 'unanswered' then
        change.retried_id := (earmark_private.open_message(saga.saga_id, task.task)).message_id;
        change.retried_timeout := coalesce(step.timeout, earmark_private.usual_timeout());
        change.retried_deliveries := (step.retry).deliveries;
    else
        change := earmark_private.send_task(
            change, saga, step, task, deliver_at => clock,
            failures => earmark_private.times_ended(
                saga.saga_id, task.task, earmark_private.step_kind(saga, step), 'failed'
            )
        );
    end if;
    return change;
end;
$$;

create or replace function earmark_private.resolve_saga_incident(
    context earmark_private.config, incident earmark_private.incidents, action text
)
returns void language plpgsql as $$
declare
    saga earmark_private.sagas := earmark_private.load_saga(incident.owner_id);
begin
    -- The saga is locked, and the incident has just been closed.
    perform earmark_private.apply_change(
        context,
        earmark_private.decide_resolution(saga, earmark_private.definition_of(saga), context.clock, incident, action)
    );
end;
$$;
