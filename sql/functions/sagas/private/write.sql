-- write_sagas, the one writer of sagas, and its parts. Core calls announce_saga too, when a message meets silence.

create or replace function earmark_private.announce_saga(context earmark_private.config, saga_id text)
returns void language plpgsql as $$
#variable_conflict use_variable
declare
    shown record;
begin
    -- Tells subscribers the saga's state, if that is news. Neither its input nor a result goes into the event.
    select s.name, s.business_id, s.state, s.definition_version, s.current_step into shown
    from earmark.sagas as s
    where s.saga_id = saga_id collate "C";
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

create or replace function earmark_private.retry_message(
    context earmark_private.config, change earmark_private.saga_change
)
returns void language plpgsql as $$
begin
    perform earmark_private.deliver_again(context, change.retried_id, change.retried_timeout);
    if (change.saga).is_elaborate then
        update earmark_private.messages as m
        set retry.deliveries = m.attempt + change.retried_deliveries
        where m.message_id = change.retried_id and change.retried_deliveries is not null;
        perform earmark_private.note_order_step(context, change.retried_id);
    end if;
end;
$$;

create or replace function earmark_private.write_unusual(
    context earmark_private.config, changes earmark_private.saga_change[]
)
returns void language plpgsql as $$
declare
    late earmark_private.saga_history[] := array(
        select c.answered_late from unnest(changes) as c where (c.answered_late).message_id is not null
    );
    late_ids uuid[] := array(select l.message_id from unnest(late) as l);
    informed_ids uuid[] := array(select c.informed_id from unnest(changes) as c where c.informed_id is not null);
begin
    -- What late answers, held answers and an operator's retries add. The sagas' own rows are written by now.
    update earmark_private.saga_history as h
    set (outcome, result, result_number, error, ended_at) = (
        select l.outcome, l.result, l.result_number, l.error, l.ended_at
        from unnest(late) as l
        where l.message_id = h.message_id
    )
    where h.message_id = any(late_ids);

    update earmark_private.messages as m
    set
        payload = null,
        result_count = (select s.result_count from earmark_private.sagas as s where s.saga_id = m.key),
        fields = m.fields || coalesce((
            select earmark_private.own_result(l.step, l.result)
            from unnest(late) as l
            where l.saga_id = m.key and l.item_index is not null
        ), '{}')
    where m.message_id = any(informed_ids);

    -- Only an old snapshot can conflict, and "on conflict" makes that a serialization failure.
    insert into earmark_private.held_replies
    select (c.held).* from unnest(changes) as c where (c.held).message_id is not null
    on conflict do nothing;

    perform earmark_private.retry_message(context, c) from unnest(changes) as c where c.retried_id is not null;

    perform earmark_private.tally_step((c.saga).saga_id, c.failed_undo, 'failed_compensation')
    from unnest(changes) as c
    where c.failed_undo is not null;
end;
$$;

create or replace function earmark_private.write_elaborate(
    context earmark_private.config, change earmark_private.saga_change
)
returns void language plpgsql as $$
declare
    saga earmark_private.sagas := change.saga;
    waits earmark_private.saga_waits[] := change.waits || array(
        select earmark_private.new_wait(saga, o.step, 'deadline', context.clock, o.expires_at)
        from unnest(change.sent) as o
        where o.expires_at is not null
    );
begin
    -- An elaborate saga's waits, tasks and orders. Its messages are written by now.
    delete from earmark_private.saga_waits as w
    where w.saga_id = saga.saga_id and w.task = any(array(select e.step from unnest(change.ended) as e));
    if cardinality(waits) > 0 then
        insert into earmark_private.saga_waits select * from unnest(waits)
        on conflict (saga_id, task) do update set due_at = excluded.due_at;
    end if;

    if saga.finished_at is not null then
        delete from earmark_private.saga_tasks as t where t.saga_id = saga.saga_id;
    elsif change.tasks is not null then
        insert into earmark_private.saga_tasks
        select distinct on (t.task)
            t.reached_ordinal, t.item_index, t.saga_id, t.task, t.step, t.progress, t.fields, t.result
        from unnest(change.tasks) with ordinality as t
        order by t.task asc, t.ordinality desc
        on conflict (saga_id, task) do update set progress = excluded.progress, result = excluded.result;
    end if;

    perform earmark_private.note_order_step(context, o.message_id) from unnest(change.sent) as o where o.is_order;
end;
$$;

create or replace function earmark_private.publish_changes(
    context earmark_private.config, changes earmark_private.saga_change[]
)
returns void language plpgsql as $$
declare
    change earmark_private.saga_change;
    runs_on boolean;
begin
    -- Incidents and events go saga by saga, so that subscribers hear of them as they would from single calls.
    foreach change in array changes loop
        if change.incidents is not null then
            perform earmark_private.set_incident(
                context, 'saga', (change.saga).saga_id, i.step, i.kind, i.detail, i.about
            )
            from unnest(change.incidents) as i;
        end if;
        -- Speed: to find its state would read all of a step's open items, at each one's success.
        runs_on := (change.ended[1]).item_index is not null and (change.saga).announced_state = 'running'
            and (change.saga).failure is null and (change.saga).finished_at is null;
        if context.subscribed_to_sagas and change.saga_write is not null and runs_on is not true then
            perform earmark_private.announce_saga(context, (change.saga).saga_id);
        end if;
    end loop;
end;
$$;

create or replace function earmark_private.write_sagas(
    context earmark_private.config, changes earmark_private.saga_change[]
)
returns boolean language plpgsql as $$
declare
    change earmark_private.saga_change;
    saga earmark_private.sagas;
    history earmark_private.saga_history;
    message earmark_private.outgoing_step;
    updated earmark_private.sagas[];
    completed text[];
    compensated text[];
    ended earmark_private.saga_history[];
    ended_ids uuid[];
    sent earmark_private.outgoing_step[];
    woken text;
    has_unusual boolean;
    has_elaborate boolean;
begin
    -- Stores changes, each of another saga, with one statement a table. The sagas are locked. A new one has no row
    -- to lock, so it comes alone: if its name and business_id are taken, nothing is stored and the result is false.
    foreach change in array changes loop
        saga := change.saga;
        if change.saga_write = 'insert' then
            insert into earmark_private.sagas values (saga.*)
            on conflict on constraint sagas_name_business_id_key do nothing;
            if not found then
                return false;
            end if;
        elsif change.saga_write = 'update' then
            updated := updated || saga;
        end if;
        if saga.finished_at is not null and change.saga_write is not null then
            if saga.failure is null then
                completed := completed || saga.name;
            else
                compensated := compensated || saga.name;
            end if;
        end if;
        if change.ended is not null then
            foreach history in array change.ended loop
                ended := ended || history;
                ended_ids := ended_ids || history.message_id;
            end loop;
        end if;
        if change.sent is not null then
            foreach message in array change.sent loop
                sent := sent || message;
                if message.channel is distinct from woken then
                    woken := earmark_private.waking(message.channel);
                end if;
            end loop;
        end if;
        if num_nonnulls(
            change.answered_late, change.held, change.retried_id, change.incidents, change.failed_undo
        ) > 0 then
            has_unusual := true;
        end if;
        has_elaborate := has_elaborate or saga.is_elaborate;
    end loop;

    if updated is not null then
        -- Each row is there. This finds it by its key, where a join that was planned on a small table would read all.
        insert into earmark_private.sagas select * from unnest(updated)
        on conflict (saga_id) do update set
            current_step = excluded.current_step, progress = excluded.progress, result_count = excluded.result_count,
            result_bytes = excluded.result_bytes, failure = excluded.failure, finished_at = excluded.finished_at;
    end if;
    if ended is not null then
        insert into earmark_private.saga_history select * from unnest(ended);
        delete from earmark_private.messages as m where m.message_id = any(ended_ids);
    end if;
    if sent is not null then
        insert into earmark_private.messages (
            message_id, ordinal, created_at, deliver_at, answer_due_at, owner_kind, key, channel, subject, kind,
            result_count, idempotency_key, item_index, fields, results_before, expires_at, retry
        ) overriding system value
        select
            o.message_id, o.ordinal, context.clock, o.deliver_at, o.answer_due_at, 'saga', o.saga_id,
            o.channel, o.step, o.kind, o.result_count, o.idempotency_key, o.item_index,
            o.fields, o.results_before, o.expires_at, o.retry
        from unnest(sent) as o;
    end if;
    if coalesce(completed, compensated) is not null then
        perform earmark_private.tally_sagas(coalesce(completed, '{}'), coalesce(compensated, '{}'));
    end if;
    if has_elaborate then
        perform earmark_private.write_elaborate(context, c)
        from unnest(changes) as c
        where (c.saga).is_elaborate and c.saga_write is not null;
    end if;
    if has_unusual then
        perform earmark_private.write_unusual(context, changes);
    end if;
    if has_unusual or context.subscribed_to_sagas then
        perform earmark_private.publish_changes(context, changes);
    end if;
    return true;
end;
$$;
