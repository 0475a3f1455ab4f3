-- Handing messages out, and what their holders may do besides answering.

-- Owners that are busy are passed over, so a claim waits for nobody and needs no order of locks.
create or replace function earmark_private.claim(channel text, max_count integer, lease interval, key text)
returns setof earmark.message language plpgsql as $$
#variable_conflict use_variable
declare
    clock timestamptz := (earmark_private.context()).clock;
    chosen uuid[];
begin
    max_count := earmark_private.checked_count('max_count', max_count);
    lease := earmark_private.checked_duration('lease', lease);
    key := earmark_private.optional_id('key', key);
    if (earmark_private.load_channel('channel', channel)).paused then
        return;
    end if;

    if key is null then
        chosen := array(
            select due.message_id
            from (
                select m.message_id, m.owner_kind, m.key
                from earmark_private.messages as m
                where m.channel = channel collate "C" and m.deliver_at <= clock
                order by m.deliver_at, m.ordinal
                offset 0
            ) as due
            where earmark_private.lock_owner(due.owner_kind, due.key, false)
            limit max_count
        );
    else
        -- "is true" keeps the planner off the index of the whole channel.
        chosen := array(
            select due.message_id
            from (
                select m.message_id, m.owner_kind, m.key
                from earmark_private.messages as m
                where m.key = key collate "C" and m.channel = channel collate "C" and (m.deliver_at <= clock) is true
                order by m.deliver_at, m.ordinal
                offset 0
            ) as due
            where earmark_private.lock_owner(due.owner_kind, due.key, false)
            limit max_count
        );
    end if;

    -- Looked at again: another claim may have come between the choice and the lock.
    return query
    with claimed as (
        update earmark_private.messages as m
        set
            attempt = m.attempt + 1,
            claimed_at = clock,
            deliver_at = clock + greatest(lease, earmark_private.backoff(m.attempt + 1, m.key || m.subject))
        where m.message_id = any(chosen) and (m.deliver_at <= clock) is true
        returning m.message_id, m.key, m.kind, m.payload, m.attempt
    )

    select c.message_id, c.key collate "default", c.kind collate "default", c.payload, c.attempt
    from unnest(chosen) with ordinality as choice (message_id, ordinal)
    inner join claimed as c on choice.message_id = c.message_id
    order by choice.ordinal;
end;
$$;

-- Puts off a claimed message's next delivery: by the lease, or after an error by the backoff.
create or replace function earmark_private.postpone(message_id uuid, lease interval, error text)
returns boolean language plpgsql as $$
#variable_conflict use_variable
declare
    clock timestamptz := (earmark_private.context()).clock;
    message earmark_private.messages;
begin
    if error is null then
        lease := earmark_private.checked_duration('lease', lease);
    end if;
    select * into message from earmark_private.messages as m where m.message_id = message_id;
    perform earmark_private.lock_owner(message.owner_kind, message.key, true);

    update earmark_private.messages as m
    set
        deliver_at = case
            when error is null then greatest(m.deliver_at, clock + lease)
            else clock + earmark_private.backoff(m.attempt, m.key || m.subject)
        end,
        last_error = coalesce(earmark_private.plain_text(error), m.last_error)
    where m.message_id = message_id and m.attempt > 0;
    return found;
end;
$$;
