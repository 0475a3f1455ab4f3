-- The sagas' figures in earmark.metrics.

create or replace view earmark_private.live_saga_counts as
-- Joined by set: earmark.sagas would look up each saga's messages.
with silent as (
    select distinct m.saga_id
    from earmark_private.open_saga_messages as m
    where m.state = 'waiting'
),

unfinished as (
    select
        s.name,
        s.current_step,
        s.started_at,
        case
            when s.failure is not null then 'compensating'
            when silent.saga_id is not null then 'waiting'
            else 'running'
        end as state
    from earmark_private.sagas as s
    left join silent on s.saga_id = silent.saga_id
    where s.finished_at is null
)

select
    u.name,
    u.current_step,
    u.state,
    count(*) as sagas,
    min(u.started_at) as oldest_started_at
from unfinished as u
group by u.name, u.current_step, u.state;

create or replace view earmark_private.saga_metrics as
with live as (
    select
        states.state,
        coalesce(sum(u.sagas), 0) as sagas,
        min(u.oldest_started_at) as oldest_started_at
    from unnest(array['running', 'waiting', 'compensating']) as states (state)
    left join earmark_private.live_saga_counts as u on states.state = u.state
    group by states.state
)

select
    'sagas' as metric,
    jsonb_build_object('state', l.state) as labels,
    l.sagas as value
from live as l
union all
select
    'sagas' as metric,
    '{"state": "completed"}' as labels,
    coalesce(sum(t.completed), 0) as value
from earmark_private.saga_tallies as t
union all
select
    'sagas' as metric,
    '{"state": "compensated"}' as labels,
    coalesce(sum(t.compensated), 0) as value
from earmark_private.saga_tallies as t
union all
select
    'oldest_saga_age_seconds' as metric,
    jsonb_build_object('state', l.state) as labels,
    greatest(extract(epoch from earmark.clock() - l.oldest_started_at), 0) as value
from live as l
union all
select
    'stuck_sagas' as metric,
    '{}' as labels,
    count(distinct i.owner_id) as value
from earmark_private.incidents as i
where i.resolved_at is null and i.owner_kind = 'saga'
union all
select
    'failed_compensations' as metric,
    '{}' as labels,
    coalesce(sum(failed.answers), 0) as value
from earmark_private.sagas as s
cross join
    lateral (
        select count(*) as answers
        from earmark_private.saga_history as h
        where
            h.saga_id = s.saga_id and h.outcome = 'failed'
            and earmark_private.phase(h.step, h.item_index, h.kind) = 'compensation'
    ) as failed
where s.finished_at is null and s.failure is not null;

-- A bounded sample. A timer or a signal is no message, and has no latency.
create or replace view earmark_private.recent_answers as
select
    latest.channel,
    latest.saga_id,
    latest.step,
    latest.kind,
    latest.attempts,
    latest.ended_at - latest.sent_at as latency
from (
    select h.*
    from earmark_private.saga_history as h
    where h.ended_at > (select earmark.clock() - interval '1 hour')
    order by h.ended_at desc
    limit 10000
) as latest
where latest.message_id is not null and latest.outcome in ('succeeded', 'failed');

create or replace view earmark_private.step_metrics as
with answered as (
    select
        l.channel,
        percentile_disc(array[0.5, 0.99]) within group (order by l.latency) as latencies,
        sum(greatest(l.attempts, 1))::numeric as deliveries,
        count(distinct row(l.saga_id, l.step, l.kind)) as steps
    from earmark_private.recent_answers as l
    group by l.channel
)

select
    figure.metric,
    jsonb_build_object('channel', a.channel) as labels,
    figure.value
from answered as a
cross join lateral (
    values
    ('step_latency_median_seconds', extract(epoch from a.latencies[1])),
    ('step_latency_p99_seconds', extract(epoch from a.latencies[2])),
    ('step_retry_ratio', 1 - a.steps / a.deliveries)
) as figure (metric, value);

-- The figures by saga name and by step.
create or replace view earmark_private.named_saga_metrics as
with live as materialized (select * from earmark_private.live_saga_counts),

states as (
    select
        l.name,
        l.state,
        l.sagas
    from live as l
    union all
    select
        t.name,
        ended.state,
        ended.sagas
    from earmark_private.saga_tallies as t
    cross join lateral (values ('completed', t.completed), ('compensated', t.compensated)) as ended (state, sagas)
),

answered as (
    select
        s.name,
        a.kind,
        percentile_disc(array[0.5, 0.99]) within group (order by a.latency) as latencies
    from earmark_private.recent_answers as a
    cross join
        lateral (
            select n.name from earmark_private.sagas as n
            where n.saga_id = a.saga_id
            -- Planner: a probe for each answer, not a join that would read every saga.
            offset 0  -- noqa: AM09
        ) as s
    group by s.name, a.kind
)

select
    'sagas_by_name' as metric,
    jsonb_build_object('saga', s.name, 'state', s.state) as labels,
    sum(s.sagas) as value
from states as s
group by s.name, s.state
union all
select
    'saga_steps_open' as metric,
    jsonb_build_object('saga', l.name, 'step', l.current_step) as labels,
    sum(l.sagas) as value
from live as l
group by l.name, l.current_step
union all
select
    figure.metric,
    jsonb_build_object('saga', a.name, 'step', a.kind) as labels,
    figure.value
from answered as a
cross join
    lateral (
        values
        ('saga_step_latency_median_seconds', extract(epoch from a.latencies[1])),
        ('saga_step_latency_p99_seconds', extract(epoch from a.latencies[2]))
    ) as figure (metric, value)
union all
select
    case t.counted when 'failed_compensation' then 'failed_compensations_total' else 'saga_incidents_total' end
        as metric,
    jsonb_strip_nulls(
        jsonb_build_object('saga', t.name, 'step', t.step, 'kind', nullif(t.counted, 'failed_compensation'))
    ) as labels,
    sum(t.total) as value
from earmark_private.step_tallies as t
group by t.name, t.step, t.counted;
