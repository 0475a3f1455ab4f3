create or replace view earmark.saga_steps as
select
    s.saga_id,
    s.name,
    s.business_id,
    t.step,
    t.phase,
    t.kind,
    t.channel,
    t.message_id,
    t.state,
    t.attempts,
    t.started_at,
    t.finished_at,
    t.next_retry_at,
    t.error,
    t.ordinal
from earmark_private.sagas as s
cross join lateral (
    select
        m.step,
        m.phase,
        m.kind,
        m.channel,
        (array_agg(m.message_id order by m.ordinal desc) filter (where m.message_id is not null))[1] as message_id,
        (array_agg(m.state order by m.ordinal desc))[1] as state,
        sum(m.attempts)::integer as attempts,
        min(m.sent_at) as started_at,
        (array_agg(m.ended_at order by m.ordinal desc))[1] as finished_at,
        min(m.next_retry_at) as next_retry_at,
        (array_agg(m.error order by m.ordinal desc) filter (where m.error is not null))[1] as error,
        min(m.ordinal) as ordinal
    from earmark.saga_messages as m
    where m.saga_id = s.saga_id
    group by m.step, m.phase, m.kind, m.channel
) as t;

comment on view earmark.saga_steps is
'Each step and compensation that a saga has reached, in the order of `ordinal`: its participant (channel), its '
'latest message and that message''s state, its deliveries in all, its times and its last error.';
grant select on earmark.saga_steps to earmark_reader;
