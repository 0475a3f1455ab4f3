-- Handing messages out.

create or replace function earmark_private.first_to_deliver(due_by timestamptz, channel text, key text)
returns earmark_private.owner language plpgsql as $$
#variable_conflict use_variable
declare
    message record;
begin
    -- The owner of the oldest message that was due by then, or null. It leaves out owners under a long lock, and
    -- messages that somebody is claiming or answering.
    for message in
        (
            select m.owner_kind, m.key, m.xmax as changed_by
            from earmark_private.messages as m
            where key is null and m.channel = channel collate "C" and m.deliver_at <= due_by
                -- Other workers' whole batches come first, and this is the quicker way to pass over them.
                and m.xmax <> all(array(select pg_snapshot_xip(pg_current_snapshot())::xid))
            order by m.deliver_at, m.ordinal
        )
        union all
        -- "is true" keeps the planner off the index of the whole channel.
        select m.owner_kind, m.key, m.xmax
        from earmark_private.messages as m
        where key is not null and m.key = key collate "C" and m.channel = channel collate "C"
            and (m.deliver_at <= due_by) is true
    loop
        continue when earmark_private.open_transaction(message.changed_by) is not null;
        continue when earmark_private.is_under_long_lock(message.owner_kind, message.key);
        return earmark_private.owner_of(message.owner_kind, message.key);
    end loop;
    return null;
end;
$$;

create or replace function earmark_private.queue_for_oldest_message(clock timestamptz, channel text, key text)
returns void language plpgsql as $$
declare
    owner earmark_private.owner;
begin
    -- Most locks are gone by the next claim, so only a message that has waited a while is worth a wait.
    if earmark_private.may_queue() then
        owner := earmark_private.first_to_deliver(clock - interval '100 ms', channel, key);
    end if;
    if owner is not null then
        perform earmark_private.queue_for_owner(owner, longest => '700 ms');
    end if;
end;
$$;

create or replace function earmark_private.choose_messages(
    clock timestamptz, channel text, max_count integer, key text
)
returns uuid[] language plpgsql as $$
#variable_conflict use_variable
begin
    -- Locks the owners of the messages that it returns. It passes over those that are locked, so it needs no order
    -- of locks.
    if key is null then
        return array(
            select due.message_id
            from (
                select m.message_id, m.owner_kind, m.key
                from earmark_private.messages as m
                where m.channel = channel collate "C" and m.deliver_at <= clock and (m.expires_at <= clock) is not true
                    -- Whoever is changing a message has locked its owner, and this is the quicker way to tell.
                    and m.xmax <> all(array(select pg_snapshot_xip(pg_current_snapshot())::xid))
                order by m.deliver_at, m.ordinal
                offset 0
            ) as due
            -- A saga is locked here for half the cost of the call.
            where case
                when due.owner_kind = 'saga' then exists (
                    select from earmark_private.sagas as s where s.saga_id = due.key for update skip locked
                )
                else earmark_private.lock_owner(due.owner_kind, due.key, false)
            end
            limit max_count
        );
    end if;
    -- "is true" keeps the planner off the index of the whole channel.
    return array(
        select due.message_id
        from (
            select m.message_id, m.owner_kind, m.key
            from earmark_private.messages as m
            where m.key = key collate "C" and m.channel = channel collate "C" and (m.deliver_at <= clock) is true
                and (m.expires_at <= clock) is not true
            order by m.deliver_at, m.ordinal
            offset 0
        ) as due
        where earmark_private.lock_owner(due.owner_kind, due.key, false)
        limit max_count
    );
end;
$$;

create or replace function earmark_private.choose_under_halt(
    clock timestamptz, source earmark_private.channels, max_count integer, key text, halt_is_coming boolean
)
returns uuid[] language plpgsql as $$
#variable_conflict use_variable
begin
    -- As choose_messages, of those that may leave.
    return array(
        select (due.message).message_id
        from (
            (
                select m as message
                from earmark_private.messages as m
                where key is null and m.channel = source.channel and m.deliver_at <= clock
                order by m.deliver_at, m.ordinal
            )
            union all
            (
                select m
                from earmark_private.messages as m
                where m.key = key collate "C" and m.channel = source.channel and (m.deliver_at <= clock) is true
                order by m.deliver_at, m.ordinal
            )
            offset 0
        ) as due
        where case
            when earmark_private.may_leave(due.message, source.paused, halt_is_coming)
                then earmark_private.lock_owner('account', (due.message).key, false)
        end
        limit max_count
    );
end;
$$;

create or replace function earmark_private.choose_events(
    context earmark_private.config, channel text, max_count integer, key text
)
returns uuid[] language plpgsql as $$
#variable_conflict use_variable
declare
    chosen uuid[] := array[]::uuid[];
    seen text[] := array[]::text[];
    head uuid;
begin
    -- A subscriber's due events: the heads of its queues, locked.
    perform earmark_private.review_alert_group(context, g.alert_group_id) from earmark_private.alert_groups as g;
    if key is not null then
        chosen := array_remove(array[earmark_private.take_head(context, channel, key)], null);
    else
        for key in
            select m.key
            from earmark_private.messages as m
            where m.channel = channel collate "C" and m.deliver_at <= context.clock
            order by m.deliver_at, m.ordinal
        loop
            -- A backlog's events tend to lie together. To visit a key twice would be slow, not wrong.
            continue when key = any(seen);
            seen := key || seen[:31];
            head := earmark_private.take_head(context, channel, key);
            continue when head is null or head = any(chosen);
            chosen := chosen || head;
            exit when cardinality(chosen) = max_count;
        end loop;
    end if;
    if cardinality(chosen) > 0 then
        perform earmark_private.count_in_alerts(chosen);
        perform earmark_private.forget_event_ids(context, 4 * cardinality(chosen));
    end if;
    return chosen;
end;
$$;

create or replace function earmark_private.lease_messages(context earmark_private.config, chosen uuid[], lease interval)
returns uuid[] language plpgsql as $$
declare
    clock timestamptz := context.clock;
    leased uuid[];
begin
    -- Returns those that are still due, in the same order: another claim may have come between the choice and the
    -- lock. An event's time to answer starts with its first delivery, so a stopped subscriber does not open an
    -- incident for each key.
    with updated as (
        update earmark_private.messages as m
        set
            attempt = m.attempt + 1,
            claimed_at = clock,
            leased_until = coalesce(clock + lease, clock),
            deliver_at = case
                when lease is null then m.deliver_at  -- No indexed column changes then, so no index is written.
                else clock + greatest(lease, earmark_private.backoff_by(m.retry, m.attempt + 1, m.key || m.subject))
            end,
            answer_due_at = case
                when m.attempt = 0 and earmark_private.is_watched_event(m.owner_kind, m.kind)
                    then clock + context.unanswered_incident_after
                when m.attempt >= (m.retry).deliveries and not m.overdue then least(m.answer_due_at, clock)
                else m.answer_due_at
            end
        where m.message_id = any(chosen) and (m.deliver_at <= clock) is true
        returning m.message_id
    )

    select array_agg(u.message_id) into leased from updated as u;
    if cardinality(leased) = cardinality(chosen) then
        return chosen;
    end if;
    return array(select id from unnest(chosen) as id where id = any(leased));
end;
$$;

create or replace function earmark_private.claim(channel text, max_count integer, lease interval, key text)
returns setof earmark.message language plpgsql as $$
#variable_conflict use_variable
declare
    source earmark_private.channels := earmark_private.load_channel('channel', channel);
    halt_is_coming boolean := case when source.kind = 'venue' then not earmark_private.keep_halts_off() end;
    context earmark_private.config := earmark_private.context();  -- After the line above, so that it misses no halt.
    clock timestamptz := context.clock;
    chosen uuid[];
begin
    -- The lease is checked already, and is null for claim_in_transaction.
    max_count := earmark_private.checked_count('max_count', max_count);
    key := earmark_private.optional_id('key', key);
    if context.has_channel_roles then
        perform earmark_private.check_channel_role(context, channel);
    end if;

    if source.kind = 'orders' then
        perform earmark_private.invalid(
            'channel', 'one that a worker serves', earmark_private.quoted(channel),
            'The sweep serves a channel of kind orders.'
        );
    elsif source.kind <> 'subscriber' and source.fills_at is null and (context.has_halts or not source.paused) then
        -- A paper venue claims within the sweep, which does its own queueing.
        perform earmark_private.queue_for_oldest_message(clock, channel, key);
    end if;

    if source.kind = 'venue' and (halt_is_coming or context.has_halts) then
        chosen := earmark_private.choose_under_halt(clock, source, max_count, key, halt_is_coming);
    elsif source.paused then
        return;
    elsif source.kind = 'subscriber' then
        chosen := earmark_private.choose_events(context, channel, max_count, key);
    else
        chosen := earmark_private.choose_messages(clock, channel, max_count, key);
    end if;
    if cardinality(chosen) = 0 then
        return;
    end if;

    chosen := earmark_private.lease_messages(context, chosen, lease);
    -- Speed: to set up the payload of the other kind would cost more than to read a message.
    if source.kind = 'participant' then
        return query
        select m.message_id, m.key collate "default", m.kind collate "default", m.saga_payload, m.attempt
        from unnest(chosen) with ordinality as choice (message_id, ordinal)
        cross join lateral (
            select d.message_id, d.key, d.kind, d.saga_payload, d.attempt
            from earmark_private.deliveries as d where d.message_id = choice.message_id offset 0
        ) as m
        order by choice.ordinal;
    else
        return query
        select
            m.message_id, m.key collate "default",
            -- A stop or an amount has a kind of its own, so that a worker that does not know it cannot misread it.
            coalesce(case when source.kind = 'venue' then m.other_payload ->> 'command' end, m.kind) collate "default",
            m.other_payload, m.attempt
        from unnest(chosen) with ordinality as choice (message_id, ordinal)
        cross join lateral (
            select d.message_id, d.key, d.kind, d.other_payload, d.attempt
            from earmark_private.deliveries as d where d.message_id = choice.message_id offset 0
        ) as m
        order by choice.ordinal;
    end if;

    if context.subscribed_to_sagas and source.kind = 'participant' then
        perform earmark_private.note_silence(context, m.owner_kind, m.key)
        from earmark_private.messages as m
        where m.message_id = any(chosen) and m.attempt = 2;
    end if;
end;
$$;
