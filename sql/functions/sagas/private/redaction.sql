-- Forgetting what a finished saga was about. What keeps a repeat a repeat stays: its business id, and the ids and
-- outcomes of its messages and signals.

create or replace function earmark_private.has_open_incident(saga_id text)
returns boolean language plpgsql stable as $$
#variable_conflict use_variable
begin
    return exists (
        select from earmark_private.incidents as i
        where i.owner_id = saga_id collate "C" and i.owner_kind = 'saga' and i.resolved_at is null
    );
end;
$$;

create or replace function earmark_private.events_about(saga_id text)
returns uuid[] language plpgsql stable as $$
#variable_conflict use_variable
declare
    keys text[] := saga_id || array(
        select earmark_private.alert_key(i) from earmark_private.incidents as i
        where i.owner_id = saga_id collate "C" and i.owner_kind in ('saga', 'event')
    );
begin
    -- The undelivered events and alerts that repeat the words of its incidents. A subscriber's error may too, and
    -- through it the incident of such an event.
    return array(
        select m.message_id from earmark_private.messages as m
        where m.key = any(keys collate "C") and (m.owner_kind = 'event' and m.kind ~ '^(incident|alert)[.]') is true
    );
end;
$$;

create or replace function earmark_private.redact(context earmark_private.config, saga_id text, events uuid[])
returns void language plpgsql as $$
#variable_conflict use_variable
declare
    removed constant text := 'The saga has been redacted.';
begin
    -- The saga and those events are locked.
    update earmark_private.sagas as s
    set input = null, context = null, failure = s.failure - 'result' || '{"error": null}', redacted_at = context.clock
    where s.saga_id = saga_id collate "C";

    update earmark_private.saga_history as h
    set result = null, result_number = null, error = null
    where h.saga_id = saga_id collate "C";

    update earmark_private.saga_signals as s set result = null, error = null where s.saga_id = saga_id collate "C";

    -- A digest would let a guess at the result be checked.
    with forgotten as (
        delete from earmark_private.held_replies as r where r.saga_id = saga_id collate "C" returning r.*
    )

    insert into earmark_private.held_replies (received_at, digest, message_id, saga_id, outcome)
    select min(f.received_at), 0, f.message_id, saga_id, f.outcome from forgotten as f group by f.message_id, f.outcome;

    update earmark_private.incidents as i
    set detail = removed
    where i.owner_id = saga_id collate "C" and i.owner_kind in ('saga', 'event');

    update earmark_private.messages as m
    set
        payload = m.payload || jsonb_build_object('detail', removed),
        last_error = case when m.last_error is not null then removed end
    where m.message_id = any(events);

    delete from earmark_private.deferred_items as d where d.owner_id = saga_id collate "C" and d.owner_kind = 'saga';
end;
$$;

-- The finished sagas that saga_retention will redact, oldest first.
create or replace view earmark_private.sagas_in_retention as
select
    s.saga_id,
    s.finished_at
from earmark_private.sagas as s
where
    s.finished_at is not null and s.redacted_at is null
    and not exists (
        select from earmark_private.incidents as i
        where i.owner_id = s.saga_id and i.owner_kind = 'saga' and i.resolved_at is null
        offset 0  -- noqa: AM09
        -- Planner: a probe for each saga, not a join that would read them all.
    );

-- One item stands for them all, because a saga's time is its end plus a setting, which no index holds.
create or replace view earmark_private.due_saga_retention as
select
    oldest.finished_at + c.saga_retention as due_at,
    'shared'::text as owner_kind,
    'saga_retention'::text collate "C" as owner_id,  -- noqa: RF02
    ''::text collate "C" as subject  -- noqa: RF02
from earmark_private.config as c
cross join
    lateral (
        select r.finished_at from earmark_private.sagas_in_retention as r
        where c.saga_retention is not null
        order by r.finished_at
        limit 1
    ) as oldest
where c.only_row;

create or replace function earmark_private.do_saga_retention(context earmark_private.config)
returns boolean language plpgsql as $$
declare
    due_id text;
    events uuid[];
    redacted integer := 0;
begin
    -- Redacts some of those that are due. It passes over what is locked.
    for due_id in
        select r.saga_id from earmark_private.sagas_in_retention as r
        where r.finished_at <= context.clock - context.saga_retention
        order by r.finished_at
    loop
        continue when not earmark_private.lock_owner('saga', due_id, false);
        continue when earmark_private.has_open_incident(due_id)
            or (earmark_private.load_saga(due_id)).redacted_at is not null;
        events := earmark_private.events_about(due_id);
        continue when cardinality(events) > (
            select count(*)
            from (
                select from earmark_private.messages as m where m.message_id = any(events) for update skip locked
            ) as locked
        );
        perform earmark_private.redact(context, due_id, events);
        redacted := redacted + 1;
        exit when redacted = 100;
    end loop;
    return redacted > 0;
end;
$$;
