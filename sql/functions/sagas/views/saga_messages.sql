-- The history, and what is still in the outbox.
create or replace view earmark.saga_messages as
select
    h.saga_id,
    h.ordinal,
    h.step,
    earmark_private.phase(h.step, h.kind) as phase,
    h.kind,
    h.channel,
    h.message_id,
    h.outcome as state,
    h.attempts,
    h.sent_at,
    h.claimed_at,
    h.ended_at,
    null::timestamptz as next_retry_at,
    h.error
from earmark_private.saga_history as h
union all
select
    m.key as saga_id,
    m.ordinal,
    m.subject as step,
    earmark_private.phase(m.subject, m.kind) as phase,
    m.kind,
    m.channel,
    m.message_id,
    case
        when m.overdue or m.attempt > 1 or m.last_error is not null then 'waiting'
        when m.attempt = 0 then 'queued'
        when m.deliver_at <= earmark.clock() then 'waiting'
        else 'claimed'
    end as state,
    m.attempt as attempts,
    m.created_at as sent_at,
    m.claimed_at,
    null::timestamptz as ended_at,
    case when m.attempt > 0 or m.deliver_at > m.created_at then m.deliver_at end as next_retry_at,
    m.last_error as error
from earmark_private.messages as m
where m.owner_kind = 'saga';

comment on view earmark.saga_messages is
'A saga''s whole story, a row for each message, in the order of `ordinal`. While one is open its state is queued, '
'claimed or waiting. It ends as succeeded, failed, unknown, withdrawn, not_needed or done_by_hand.';
grant select on earmark.saga_messages to earmark_reader;
