create or replace view earmark.messages as
select
    m.message_id,
    m.channel,
    m.key,
    m.kind,
    case when c.kind = 'venue' or pg_has_role('earmark_operator', 'usage') then m.delivered_payload end as payload,
    m.attempt,
    m.created_at,
    m.claimed_at,
    m.deliver_at,
    m.last_error,
    case when c.kind = 'venue' then m.key end as account_id,
    case when c.kind = 'venue' then m.subject end as order_id
from earmark_private.deliveries as m
inner join earmark_private.channels as c on m.channel = c.channel;

comment on view earmark.messages is
'The outbox: every message that has no answer yet. deliver_at is null while one waits for another''s '
'answer, and for an amendment that a cancel has overtaken, which is not sent again. '
'Only operators see the payloads of sagas and events.';
grant select on earmark.messages to earmark_reader;
