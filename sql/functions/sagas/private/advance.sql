-- What a saga does next. Each function takes the locked saga and returns it changed, and save_saga stores it.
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
    context earmark_private.config, saga earmark_private.sagas, steps earmark_private.step[]
)
returns earmark_private.sagas language plpgsql as $$
declare
    place integer := array_position(saga.progress, 'pending');
    step earmark_private.step;
begin
    -- A stage is begun only when nothing is under way, and then all of it.
    while place <= cardinality(steps) and (step.stage = (steps[place]).stage or 'sent' <> all(saga.progress)) loop
        step := steps[place];
        if step.condition is null or earmark_private.condition_holds(step.condition, saga) then
            saga.progress[place] := 'sent';
            perform earmark_private.send_step(context, saga, step, interval '0');
        else
            saga.progress[place] := 'no_effect';
            perform earmark_private.record_step(context, saga.saga_id, step, step.name, 'not_needed');
        end if;
        place := place + 1;
    end loop;
    saga.current_step := (steps[array_position(saga.progress, 'sent')]).name;
    saga.state := case when saga.current_step is null then 'completed' else 'running' end;
    return saga;
end;
$$;

-- One compensation at a time, from the last step to the first.
create or replace function earmark_private.go_back(
    context earmark_private.config, saga earmark_private.sagas, steps earmark_private.step[]
)
returns earmark_private.sagas language plpgsql as $$
begin
    if 'undoing' = any(saga.progress) then
        return saga;
    end if;
    for place in reverse cardinality(steps)..1 loop
        if saga.progress[place] in ('succeeded', 'unknown') and (steps[place]).compensation is not null then
            saga.progress[place] := 'undoing';
            saga.current_step := (steps[place]).name;
            perform earmark_private.send_step(context, saga, steps[place], interval '0');
            return saga;
        end if;
    end loop;
    saga.current_step := null;
    saga.state := 'compensated';
    return saga;
end;
$$;

create or replace function earmark_private.pivot_was_sent(saga earmark_private.sagas, pivot integer)
returns boolean language sql immutable as $$
    select coalesce((saga).progress[pivot] <> 'pending', false);
$$;

-- Takes back the steps that are under way. One that nobody has claimed never left the database.
create or replace function earmark_private.turn_back(
    context earmark_private.config, saga earmark_private.sagas, steps earmark_private.step[],
    reason text, step text, error text
)
returns earmark_private.sagas language plpgsql as $$
declare
    place integer;
    message earmark_private.messages;
begin
    foreach place in array array_positions(saga.progress, 'sent') loop
        message := earmark_private.open_message(saga.saga_id, (steps[place]).name);
        saga.progress[place] := case when message.attempt > 0 then 'unknown' else 'no_effect' end;
        perform earmark_private.retire_message(
            context, message, case when message.attempt > 0 then 'unknown' else 'withdrawn' end, null, null
        );
    end loop;
    saga.state := 'compensating';
    saga.failure := jsonb_build_object('reason', reason, 'step', step, 'error', error);
    return saga;
end;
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
        saga.results := saga.results || jsonb_build_object(step, result);
    end if;
    return saga;
end;
$$;
