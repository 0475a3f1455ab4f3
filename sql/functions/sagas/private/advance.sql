-- What a saga does next. The COMMENT on sagas.progress defines the words for each step. A saga has turned
-- back exactly if it has a failure.

create or replace function earmark_private.go_forward(
    change earmark_private.saga_change, saga earmark_private.sagas, steps earmark_private.step[], clock timestamptz
)
returns earmark_private.saga_change language plpgsql as $$
declare
    place integer := array_position(saga.progress, 'pending');
    step earmark_private.step;
    facts jsonb;
begin
    -- A stage is begun only when nothing is under way, and then all of it.
    while place <= cardinality(steps) and (
        step.stage = (steps[place]).stage or 'sent' <> all(saga.progress) and 'bad' <> all(saga.progress)
    ) loop
        step := steps[place];
        if step.condition is null and step.is_elaborate is null then
            saga.progress[place] := 'sent';
            change.sent := change.sent || earmark_private.outgoing_step(saga, step, deliver_at => clock);
        else
            facts := coalesce(facts, earmark_private.saga_facts(saga, change.ended));
            change := earmark_private.begin_step(change, saga, step, place, facts, clock);
            saga := change.saga;
        end if;
        place := place + 1;
    end loop;
    saga.current_step := (
        steps[least(array_position(saga.progress, 'sent'), array_position(saga.progress, 'bad'))]
    ).name;
    if saga.current_step is null then
        saga.finished_at := clock;
    end if;
    change.saga := saga;
    return change;
end;
$$;

create or replace function earmark_private.go_back(
    change earmark_private.saga_change, saga earmark_private.sagas, steps earmark_private.step[], clock timestamptz
)
returns earmark_private.saga_change language plpgsql as $$
declare
    step earmark_private.step;
    task earmark_private.saga_tasks;
begin
    -- One compensation at a time, from the last step to the first, and from a step's last item to its first.
    if 'undoing' = any(saga.progress) then
        change.saga := saga;
        return change;
    end if;
    saga.current_step := null;
    for place in reverse cardinality(steps)..1 loop
        continue when (saga.progress[place] in ('succeeded', 'unknown')) is not true;
        step := steps[place];
        continue when step.compensation is null;
        task := earmark_private.load_task(saga, step, step.name);
        if step.for_each is not null and earmark_private.has_items(saga, step) then
            task := earmark_private.last_item_to_undo(saga, step, change.tasks);
            if task.task is null then
                saga.progress[place] := 'undone';
                continue;
            end if;
            task.progress := 'undoing';
            change.tasks := change.tasks || task;
        end if;
        saga.progress[place] := 'undoing';
        saga.current_step := step.name;
        change := earmark_private.send_task(change, saga, step, task, deliver_at => clock);
        exit;
    end loop;
    if saga.current_step is null then
        saga.finished_at := clock;
    end if;
    change.saga := saga;
    return change;
end;
$$;

create or replace function earmark_private.go_on(
    change earmark_private.saga_change, saga earmark_private.sagas, steps earmark_private.step[], clock timestamptz
)
returns earmark_private.saga_change language sql as $$
    -- The last part of each decision that moves a live saga: it sends whatever is due, or ends the saga.
    select case
        when (saga).failure is null then earmark_private.go_forward(change, saga, steps, clock)
        else earmark_private.go_back(change, saga, steps, clock)
    end;
$$;

create or replace function earmark_private.can_turn_back(saga earmark_private.sagas, pivot integer)
returns boolean language sql immutable as $$
    -- It is running, and its pivot, if it has one, has not been sent.
    select (saga).failure is null and (saga).finished_at is null
        and coalesce((saga).progress[pivot] in ('pending', 'bad'), true);
$$;
