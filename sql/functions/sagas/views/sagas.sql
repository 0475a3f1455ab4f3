create or replace view earmark.sagas as
select
    s.saga_id,
    s.name,
    s.definition_version,
    s.business_id,
    case
        when s.failure is null and live.waiting then 'waiting'
        else earmark_private.state_of_saga(s.finished_at, s.failure)
    end as state,
    s.current_step,
    coalesce(live.attempts, 0)::integer as attempt,
    live.next_retry_at,
    exists(
        select from earmark_private.incidents as i
        where i.owner_id = s.saga_id and i.owner_kind = 'saga' and i.resolved_at is null
    ) as needs_attention,
    s.started_at,
    s.finished_at,
    s.failure ->> 'reason' as reason,
    s.failure ->> 'step' as failed_step,
    s.failure ->> 'error' as error
from earmark_private.sagas as s
left join lateral (
    select
        bool_or(m.state = 'waiting') as waiting,
        sum(m.attempts) filter (
            where m.step = s.current_step and (m.phase = 'forward') = (s.failure is null)
        ) as attempts,
        min(m.next_retry_at) as next_retry_at
    from earmark.saga_messages as m
    where m.saga_id = s.saga_id and s.finished_at is null
) as live on true;

comment on view earmark.sagas is
'Each saga: running, waiting, compensating, completed or compensated. attempt counts the deliveries of '
'current_step, and next_retry_at is when a message comes again if nothing answers it. reason says why it turned '
'back: failed, cancelled or operator.';
grant select on earmark.sagas to earmark_reader;
