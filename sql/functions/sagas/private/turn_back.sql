-- Takes back the steps that are under way. One that nobody has claimed never left the database.
-- Returns the locked saga changed, for save_saga to store.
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
