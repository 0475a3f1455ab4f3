create or replace function earmark_private.turn_back(
    change earmark_private.saga_change, steps earmark_private.step[], clock timestamptz,
    reason text, step text, error text default null
)
returns earmark_private.saga_change language plpgsql as $$
declare
    saga earmark_private.sagas := change.saga;
    place integer;
    message earmark_private.messages;
    was_delivered boolean;
begin
    -- Takes back the steps that are under way. One that nobody has claimed never left the database.
    foreach place in array array_positions(saga.progress, 'sent') loop
        message := earmark_private.open_message(saga.saga_id, (steps[place]).name);
        was_delivered := message.attempt > 0;
        saga.progress[place] := case when was_delivered then 'unknown' else 'no_effect' end;
        change := earmark_private.take_back(
            change, message, clock, case when was_delivered then 'unknown' else 'withdrawn' end
        );
    end loop;
    saga.failure := jsonb_build_object('reason', reason, 'step', step, 'error', error);
    change.saga_write := 'update';
    return earmark_private.go_back(change, saga, steps, clock);
end;
$$;
