create or replace view earmark_private.open_saga_messages as
select
    m.key as saga_id,
    m.ordinal,
    m.subject as task,
    m.item_index,
    m.kind,
    m.channel,
    m.message_id,
    case
        when m.overdue or m.attempt > 1 or m.last_error is not null then 'waiting'
        when m.attempt = 0 then 'queued'
        when m.leased_until = m.claimed_at then 'claimed'  -- claim_in_transaction leaves its messages due.
        when m.deliver_at <= earmark.clock() then 'waiting'
        else 'claimed'
    end as state,
    m.attempt,
    m.created_at,
    m.claimed_at,
    case when m.attempt > 0 or m.deliver_at > m.created_at then m.deliver_at end as next_retry_at,
    m.last_error,
    coalesce(m.idempotency_key, m.message_id) as idempotency_key
from earmark_private.messages as m
where m.owner_kind = 'saga';

-- The history, what is still in the outbox, and the timers and signals that are awaited.
create or replace view earmark.saga_messages as
select
    h.saga_id,
    h.ordinal,
    h.step,
    earmark_private.phase(h.step, h.item_index, h.kind) as phase,
    h.kind,
    h.channel,
    h.message_id,
    h.outcome as state,
    h.attempts,
    h.sent_at,
    h.claimed_at,
    h.ended_at,
    null::timestamptz as next_retry_at,
    h.error,
    h.item_index,
    coalesce(h.idempotency_key, h.message_id) as idempotency_key
from earmark_private.saga_history as h
where h.gathers_items is null
union all
select
    m.saga_id,
    m.ordinal,
    m.task as step,
    earmark_private.phase(m.task, m.item_index, m.kind) as phase,
    m.kind,
    m.channel,
    m.message_id,
    m.state,
    m.attempt as attempts,
    m.created_at as sent_at,
    m.claimed_at,
    null::timestamptz as ended_at,
    m.next_retry_at,
    m.last_error as error,
    m.item_index,
    m.idempotency_key
from earmark_private.open_saga_messages as m
union all
select
    w.saga_id,
    w.ordinal,
    w.task as step,
    'forward' as phase,
    w.task as kind,
    null as channel,
    null as message_id,
    case w.kind when 'timer' then 'sleeping' else 'awaiting_signal' end as state,
    0 as attempts,
    w.since as sent_at,
    null as claimed_at,
    null as ended_at,
    null as next_retry_at,
    null as error,
    null as item_index,
    null as idempotency_key
from earmark_private.saga_waits as w
where w.kind <> 'deadline';

comment on view earmark.saga_messages is
'A saga''s whole story, a row for each message, timer and signal, in the order of `ordinal`. While one is open its '
'state is queued, claimed, waiting, sleeping or awaiting_signal. It ends as succeeded, failed, unknown, withdrawn, '
'not_needed or done_by_hand.';
grant select on earmark.saga_messages to earmark_reader;
