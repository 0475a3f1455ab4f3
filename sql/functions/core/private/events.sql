-- Writing events. Nothing here waits for a lock, so it is safe under any owner's lock and in the sweep.

create or replace function earmark_private.topic_matches(wanted text, topic text)
returns boolean language sql immutable as $$
    select wanted = topic or right(wanted, 1) = '*' and starts_with(topic, left(wanted, -1));
$$;

create or replace function earmark_private.is_watched_event(owner_kind text, topic text)
returns boolean language sql immutable as $$
    -- An alert that cannot be delivered opens no incident, which would only bring another alert.
    select owner_kind = 'event' and not starts_with(topic, 'alert.');
$$;

create or replace function earmark_private.subscribers_of(topic text)
returns text[] language plpgsql stable as $$
begin
    return array(
        select c.channel
        from earmark_private.channels as c
        where c.kind = 'subscriber'
            and exists (select from unnest(c.topics) as t where earmark_private.topic_matches(t, topic))
        order by c.channel
    );
end;
$$;

create or replace function earmark_private.queue_event(
    context earmark_private.config, channel text, topic text, key text, payload jsonb,
    not_before timestamptz default null
)
returns uuid language plpgsql as $$
#variable_conflict use_variable
declare
    message_id uuid := gen_random_uuid();
begin
    -- Puts an event at the end of one subscriber's queue for the key. Later events wait behind one that is put off.
    if not_before is null then
        perform earmark_private.park_backlog(channel, key);
    end if;
    insert into earmark_private.messages (
        message_id, created_at, deliver_at, not_before, owner_kind, key, channel, subject, kind, payload
    )
    values (
        message_id, context.clock, greatest(context.clock, not_before), not_before, 'event', key, earmark_private.waking(channel),
        message_id, topic, payload
    );
    return message_id;
end;
$$;

create or replace function earmark_private.emit_event(
    context earmark_private.config, topic text, key text, payload jsonb
)
returns void language plpgsql as $$
declare
    channel text;
begin
    -- Writes one of the engine's own events for each subscriber. Callers look at context.subscribed first.
    foreach channel in array earmark_private.subscribers_of(topic) loop
        perform earmark_private.queue_event(context, channel, topic, key, payload);
    end loop;
end;
$$;

create or replace function earmark_private.withdraw_event(
    context earmark_private.config, channel text, topic text, key text
)
returns boolean language plpgsql as $$
#variable_conflict use_variable
declare
    event earmark_private.messages;
begin
    -- Takes back the key's oldest event of this topic that was never claimed. False if there is none, or if a
    -- subscriber is busy with the key right now and so may be claiming it.
    if earmark_private.lock_queue(channel, key) is null then
        return false;
    end if;
    select * into event
    from earmark_private.messages as m
    where m.owner_kind = 'event' and m.key = key collate "C" and m.channel = channel collate "C"
        and m.kind = topic collate "C" and m.attempt = 0
    order by m.ordinal
    limit 1
    for update skip locked;
    if not found then
        return false;
    end if;
    perform earmark_private.remove_event(context, event);
    return true;
end;
$$;

create or replace function earmark_private.forget_event_ids(context earmark_private.config, max_count integer)
returns void language plpgsql as $$
declare
    horizon timestamptz := context.clock - (
        select make_interval(secs => extract(epoch from coalesce(s.value, s.default_value)::interval))
        from earmark_private.settings as s
        where s.name = 'event_id_retention'
    );
begin
    -- Claims do this, a little at a time, so that it keeps pace with the events and costs publishers nothing.
    delete from earmark_private.published_events as forgotten
    where forgotten.ctid = any(array(
        select p.ctid
        from earmark_private.published_events as p
        where p.published_at < horizon
        order by p.published_at
        limit max_count
        for update skip locked
    ));
end;
$$;
