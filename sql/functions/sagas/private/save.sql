-- Tells subscribers the saga's state, if that is news. Neither its input nor a result goes into the event.
create or replace function earmark_private.announce_saga(context earmark_private.config, saga_id text)
returns void language plpgsql as $$
#variable_conflict use_variable
declare
    shown earmark.sagas;
begin
    select * into shown from earmark.sagas as s where s.saga_id = saga_id collate "C";
    update earmark_private.sagas as s
    set announced_state = shown.state
    where s.saga_id = saga_id collate "C" and s.announced_state is distinct from shown.state;
    if found then
        perform earmark_private.emit_event(context, 'saga.' || shown.state, saga_id, jsonb_build_object(
            'saga_id', saga_id, 'name', shown.name, 'business_id', shown.business_id, 'state', shown.state,
            'definition_version', shown.definition_version, 'current_step', shown.current_step
        ));
    end if;
end;
$$;

create or replace function earmark_private.tally_saga(state text)
returns void language plpgsql as $$
begin
    -- Above READ COMMITTED, a row that another saga had just used would fail to serialize.
    if current_setting('transaction_isolation') = 'read committed' then
        update earmark_private.saga_tallies as t
        set
            completed = t.completed + (state = 'completed')::integer,
            compensated = t.compensated + (state = 'compensated')::integer
        where t.tally_id = (
            select free.tally_id from earmark_private.saga_tallies as free
            order by free.tally_id limit 1 for update skip locked
        );
    end if;
    if not found then
        insert into earmark_private.saga_tallies (completed, compensated)
        values ((state = 'completed')::integer, (state = 'compensated')::integer);
    end if;
end;
$$;

-- Sends whatever is due next, and stores the saga, which is locked and was live.
create or replace function earmark_private.save_saga(
    context earmark_private.config, saga earmark_private.sagas, steps earmark_private.step[]
)
returns void language plpgsql as $$
begin
    if saga.state = 'running' then
        saga := earmark_private.go_forward(context, saga, steps);
    else
        saga := earmark_private.go_back(context, saga, steps);
    end if;
    if saga.state in ('completed', 'compensated') then
        saga.finished_at := context.clock;
        perform earmark_private.tally_saga(saga.state);
    end if;

    update earmark_private.sagas as s
    set
        state = saga.state, current_step = saga.current_step, progress = saga.progress, results = saga.results,
        failure = saga.failure, finished_at = saga.finished_at
    where s.saga_id = saga.saga_id;
    if context.subscribed then
        perform earmark_private.announce_saga(context, saga.saga_id);
    end if;
end;
$$;
