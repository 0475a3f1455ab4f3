-- Writes one of the engine's own events for each subscriber. Callers look at context.subscribed first.
create or replace function earmark_private.emit_event(
    context earmark_private.config, topic text, key text, payload jsonb
)
returns void language sql as $$
    insert into earmark_private.messages (created_at, deliver_at, owner_kind, key, channel, subject, kind, payload)
    select (context).clock, (context).clock, 'account', key, c.channel, gen_random_uuid(), topic, payload
    from earmark_private.channels as c
    where c.kind = 'subscriber' and topic = any(c.topics);
$$;
