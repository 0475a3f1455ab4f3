-- What a saga does next. These functions read and write no table, and the single reply and the set share them.
--
-- saga.progress has a word for each step:
--   pending     not reached
--   sent        under way, or being tried again
--   succeeded   took effect
--   unknown     was delivered, and had no answer when the saga turned back
--   no_effect   failed, was not needed, or was never delivered
--   undoing     its compensation is under way, or being tried again
--   undone      its compensation succeeded

-- A filter holds if it keeps something. Any other path holds if one of its values is neither false nor null.
create or replace function earmark_private.condition_holds(condition text, saga earmark_private.sagas)
returns boolean language plpgsql stable as $$
declare
    facts jsonb := jsonb_build_object('input', saga.input, 'results', saga.results);
begin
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
    saga earmark_private.sagas, steps earmark_private.step[], clock timestamptz
)
returns earmark_private.move language plpgsql stable as $$
declare
    first integer := array_position(saga.progress, 'pending');
    place integer := first;
    step earmark_private.step;
    not_needed text[];
begin
    -- A stage is begun only when nothing is under way, and then all of it.
    while place <= cardinality(steps) and (step.stage = (steps[place]).stage or 'sent' <> all(saga.progress)) loop
        step := steps[place];
        if step.condition is null or earmark_private.condition_holds(step.condition, saga) then
            saga.progress[place] := 'sent';
        else
            saga.progress[place] := 'no_effect';
            not_needed := not_needed || step.name;
        end if;
        place := place + 1;
    end loop;
    saga.current_step := (steps[array_position(saga.progress, 'sent')]).name;
    if saga.current_step is null then
        saga.state := 'completed';
        saga.finished_at := clock;
    end if;
    return (saga, coalesce(steps[first:place - 1], '{}'), not_needed)::earmark_private.move;
end;
$$;

-- One compensation at a time, from the last step to the first.
create or replace function earmark_private.go_back(
    saga earmark_private.sagas, steps earmark_private.step[], clock timestamptz
)
returns earmark_private.move language plpgsql stable as $$
begin
    if 'undoing' = any(saga.progress) then
        return (saga, '{}', null)::earmark_private.move;
    end if;
    for place in reverse cardinality(steps)..1 loop
        if saga.progress[place] in ('succeeded', 'unknown') and (steps[place]).compensation is not null then
            saga.progress[place] := 'undoing';
            saga.current_step := (steps[place]).name;
            return (saga, steps[place:place], null)::earmark_private.move;
        end if;
    end loop;
    saga.current_step := null;
    saga.state := 'compensated';
    saga.finished_at := clock;
    return (saga, '{}', null)::earmark_private.move;
end;
$$;

create or replace function earmark_private.next_move(
    saga earmark_private.sagas, steps earmark_private.step[], clock timestamptz
)
returns earmark_private.move language sql stable as $$
    select case
        when (saga).state = 'running' then earmark_private.go_forward(saga, steps, clock)
        else earmark_private.go_back(saga, steps, clock)
    end;
$$;

create or replace function earmark_private.pivot_was_sent(saga earmark_private.sagas, pivot integer)
returns boolean language sql immutable as $$
    select coalesce((saga).progress[pivot] <> 'pending', false);
$$;

create or replace function earmark_private.mark_succeeded(
    saga earmark_private.sagas, place integer, step text, result jsonb
)
returns earmark_private.sagas language plpgsql immutable as $$
begin
    if saga.progress[place] = 'undoing' then
        saga.progress[place] := 'undone';
    else
        saga.progress[place] := 'succeeded';
        saga.results[step] := result;
    end if;
    return saga;
end;
$$;
