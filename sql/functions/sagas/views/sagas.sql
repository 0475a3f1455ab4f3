create or replace view earmark.sagas as
select
    s.saga_id,
    s.name,
    s.definition_version,
    s.business_id,
    case
        when s.failure is null and outbox.waiting then 'waiting'
        else earmark_private.state_of_saga(s.finished_at, s.failure)
    end as state,
    s.current_step,
    (
        select coalesce(sum(m.attempts), 0)::integer
        from earmark.saga_messages as m
        where
            m.saga_id = s.saga_id and s.finished_at is null and (m.phase = 'forward') = (s.failure is null)
            and earmark_private.step_of(m.step, m.item_index) = s.current_step
    ) as attempt,
    outbox.next_retry_at,
    exists(
        select from earmark_private.incidents as i
        where i.owner_id = s.saga_id and i.owner_kind = 'saga' and i.resolved_at is null
    ) as needs_attention,
    s.started_at,
    s.finished_at,
    s.failure ->> 'reason' as reason,
    s.failure ->> 'step' as failed_step,
    s.failure ->> 'error' as error,
    coalesce(
        (
            select 'a person: ' || i.kind || ' on ' || i.subject
            from earmark_private.incidents as i
            where i.owner_id = s.saga_id and i.owner_kind = 'saga' and i.resolved_at is null
            order by i.subject, i.kind
            limit 1
        ),
        (
            select case when c.kind = 'orders' then 'an order: ' else 'an answer: ' end || outbox.first_task
            from earmark_private.channels as c
            where c.channel = outbox.first_channel
        ),
        waits.first_wait
    ) collate "default" as waiting_for,  -- noqa: RF02
    waits.wakes_at,
    s.redacted_at
from earmark_private.sagas as s
left join lateral (
    select
        bool_or(m.state = 'waiting') as waiting,
        min(m.next_retry_at) as next_retry_at,
        (array_agg(m.task order by m.ordinal))[1] as first_task,
        (array_agg(m.channel order by m.ordinal))[1] as first_channel
    from earmark_private.open_saga_messages as m
    where m.saga_id = s.saga_id and s.finished_at is null
) as outbox on true
left join lateral (
    select
        (array_agg('a ' || w.kind || ': ' || w.task order by w.ordinal))[1] as first_wait,
        min(w.due_at) as wakes_at
    from earmark_private.saga_waits as w
    where w.saga_id = s.saga_id and s.finished_at is null
) as waits on true;

comment on view earmark.sagas is
'Each saga: running, waiting, compensating, completed or compensated. attempt counts the deliveries of '
'current_step, and next_retry_at is when a message comes again if nothing answers it. reason says why it turned '
'back: failed, timeout, cancelled or operator. waiting_for begins with "a person", "an answer", "an order", "a timer" '
'or "a signal", and names the step. wakes_at is its next timer or deadline.';
grant select on earmark.sagas to earmark_reader;
