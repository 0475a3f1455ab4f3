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

-- Counts sagas that have ended in these states.
create or replace function earmark_private.tally_sagas(states text[])
returns void language plpgsql as $$
#variable_conflict use_variable
declare
    completed integer := cardinality(array_positions(states, 'completed'));
    compensated integer := cardinality(array_positions(states, 'compensated'));
begin
    -- Above READ COMMITTED, a row that another saga had just used would fail to serialize.
    if current_setting('transaction_isolation') = 'read committed' then
        update earmark_private.saga_tallies as t
        set completed = t.completed + completed, compensated = t.compensated + compensated
        where t.tally_id = (
            select free.tally_id from earmark_private.saga_tallies as free
            order by free.tally_id limit 1 for update skip locked
        );
    end if;
    if not found then
        insert into earmark_private.saga_tallies (completed, compensated) values (completed, compensated);
    end if;
end;
$$;

-- The rest of a move, once its saga's row is written.
create or replace function earmark_private.carry_out(context earmark_private.config, move earmark_private.move)
returns void language plpgsql as $$
declare
    saga earmark_private.sagas := move.saga;
    step earmark_private.step;
begin
    foreach step in array move.reached loop
        if step.name = any(move.not_needed) then
            perform earmark_private.record_step(context, saga.saga_id, step, step.name, 'not_needed');
        else
            perform earmark_private.send_step(context, saga, step, interval '0');
        end if;
    end loop;
    if saga.finished_at is not null then
        perform earmark_private.tally_sagas(array[saga.state]);
    end if;
    if context.subscribed_to_sagas then
        perform earmark_private.announce_saga(context, saga.saga_id);
    end if;
end;
$$;

-- Stores the saga, which is locked and was live, and sends whatever is due next.
create or replace function earmark_private.save_saga(
    context earmark_private.config, saga earmark_private.sagas, steps earmark_private.step[]
)
returns void language plpgsql as $$
declare
    move earmark_private.move := earmark_private.next_move(saga, steps, context.clock);
begin
    saga := move.saga;
    update earmark_private.sagas as s
    set
        state = saga.state, current_step = saga.current_step, progress = saga.progress, results = saga.results,
        failure = saga.failure, finished_at = saga.finished_at
    where s.saga_id = saga.saga_id;
    perform earmark_private.carry_out(context, move);
end;
$$;
