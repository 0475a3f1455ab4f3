-- What a saga does next. The COMMENT on sagas.progress defines the words for each step. A saga has turned
-- back exactly if it has a failure.

create or replace function earmark_private.condition_holds(condition text, facts jsonb)
returns boolean language plpgsql stable as $$
begin
    -- A filter holds if it keeps something. Any other path holds if one of its values is neither false nor null.
    return exists (
        select from jsonb_path_query(facts, condition::jsonpath, facts, silent => true) as kept (value)
        where kept.value not in ('false', 'null') or condition ~ '^(strict )?[$].*[?][(].*[)]$'
    );
exception when feature_not_supported or data_exception then
    -- Such as a time with a zone compared to one without. To raise would refuse the previous step's answer.
    return false;
end;
$$;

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
    while place <= cardinality(steps) and (step.stage = (steps[place]).stage or 'sent' <> all(saga.progress)) loop
        step := steps[place];
        if step.condition is not null then
            facts := coalesce(facts, earmark_private.saga_facts(saga, change.ended));
        end if;
        if step.condition is null or earmark_private.condition_holds(step.condition, facts) then
            saga.progress[place] := 'sent';
            change.sent := change.sent || earmark_private.outgoing_step(saga, step, deliver_at => clock);
        else
            saga.progress[place] := 'no_effect';
            change.ended := change.ended || earmark_private.history_of_step(saga, step, clock, 'not_needed');
        end if;
        place := place + 1;
    end loop;
    saga.current_step := (steps[array_position(saga.progress, 'sent')]).name;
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
begin
    -- One compensation at a time, from the last step to the first.
    if 'undoing' = any(saga.progress) then
        change.saga := saga;
        return change;
    end if;
    saga.current_step := null;
    for place in reverse cardinality(steps)..1 loop
        if saga.progress[place] in ('succeeded', 'unknown') and (steps[place]).compensation is not null then
            saga.progress[place] := 'undoing';
            saga.current_step := (steps[place]).name;
            change.sent := change.sent || earmark_private.outgoing_step(saga, steps[place], deliver_at => clock);
            exit;
        end if;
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
    select (saga).failure is null and (saga).finished_at is null and coalesce((saga).progress[pivot] = 'pending', true);
$$;
