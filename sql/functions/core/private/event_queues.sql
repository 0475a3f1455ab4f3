-- A subscriber's events of one key are a queue, of which only the head is handed out.
--
-- Publishers share no lock, so none can know that its event is the head, or that it is not: the one before
-- it may be acknowledged, or committed, at any moment. So every event is written awake (with a deliver_at).
-- A claim that comes upon an awake event finds the queue's head, and parks the rest (deliver_at null), so
-- that later claims do not meet them. Removing the head wakes the next. No cursor is kept, so an event
-- that commits late is found like any other.
--
-- The invariant: a queue that has events has one that is awake. To lock the awake ones is to lock the queue.

create or replace function earmark_private.lock_queue(channel text, key text)
returns uuid[] language plpgsql as $$
#variable_conflict use_variable
declare
    awake uuid[];
    message_id uuid;
begin
    -- Returns the awake events, all locked. Null if there are none, or if another transaction has one.
    for message_id in
        select m.message_id
        from earmark_private.messages as m
        where m.owner_kind = 'event' and m.key = key collate "C" and m.channel = channel collate "C"
            and m.deliver_at is not null
        order by m.ordinal
    loop
        perform from earmark_private.messages as m
        where m.message_id = message_id and isfinite(m.deliver_at)
        for update skip locked;
        if not found then
            return null;
        end if;
        awake := awake || message_id;
    end loop;
    return awake;
end;
$$;

create or replace function earmark_private.oldest_event(channel text, key text)
returns uuid language plpgsql as $$
#variable_conflict use_variable
begin
    return (
        select m.message_id
        from earmark_private.messages as m
        where m.owner_kind = 'event' and m.key = key collate "C" and m.channel = channel collate "C"
        order by m.ordinal
        limit 1
    );
end;
$$;

create or replace function earmark_private.take_head(context earmark_private.config, channel text, key text)
returns uuid language plpgsql as $$
declare
    awake uuid[] := earmark_private.lock_queue(channel, key);
    head uuid;
    due boolean;
begin
    -- Locks a queue, leaves only its head awake, and returns the head if it is due.
    if awake is null then
        return null;
    end if;
    -- Once claimed, an event stays the head, even if an older one commits afterwards.
    head := coalesce(
        (select m.message_id from earmark_private.messages as m where m.message_id = any(awake) and m.attempt > 0),
        earmark_private.oldest_event(channel, key)
    );
    select coalesce(m.deliver_at, m.not_before, context.clock) <= context.clock into due
    from earmark_private.messages as m
    where m.message_id = head
    for update skip locked;

    -- The head is written even if it is awake already. An acknowledgement above READ COMMITTED, which would
    -- not see the parked events to wake them, then fails to serialize.
    if found and awake <> array[head] then
        update earmark_private.messages as m
        set deliver_at = case
            when m.message_id = head then coalesce(m.deliver_at, greatest(context.clock, m.not_before))
        end
        where m.message_id = any(awake || head);
    end if;
    return case when due then head end;
end;
$$;

create or replace function earmark_private.park_backlog(channel text, key text)
returns void language plpgsql as $$
#variable_conflict use_variable
declare
    behind uuid[] := array(
        select m.message_id
        from earmark_private.messages as m
        where m.owner_kind = 'event' and m.key = key collate "C" and m.channel = channel collate "C"
        order by m.ordinal desc
        offset 15 limit 2
    );
begin
    -- While no subscriber runs, each publisher parks the event 16 places before its own, so that the next claim does
    -- not have a whole backlog to park. Its own event, awake, keeps the invariant.
    -- Never the oldest, which would lose its turn. Above READ COMMITTED, the write could fail the publisher.
    if cardinality(behind) = 2 and current_setting('transaction_isolation') = 'read committed' then
        update earmark_private.messages as parked
        set deliver_at = null
        where parked.message_id = (
            select m.message_id
            from earmark_private.messages as m
            where m.message_id = behind[1] and m.attempt = 0 and isfinite(m.deliver_at)
            for update skip locked
        );
    end if;
end;
$$;

create or replace function earmark_private.remove_event(
    context earmark_private.config, event earmark_private.messages
)
returns void language plpgsql as $$
declare
    head uuid;
begin
    -- The event is locked.
    perform earmark_private.remove_message(context, event.key, event.channel, event.subject, event.kind);
    head := earmark_private.oldest_event(event.channel, event.key);
    update earmark_private.messages as m
    set deliver_at = greatest(context.clock, m.not_before)
    where m.message_id = head and m.deliver_at is null;
end;
$$;
