-- The sagas' figures in earmark.metrics.

create or replace view earmark_private.saga_metrics as
-- Joined by set: earmark.sagas would look up each saga's messages.
with silent as (
    select distinct m.saga_id
    from earmark.saga_messages as m
    where m.ended_at is null and m.state = 'waiting'
),

unfinished as (
    select
        s.started_at,
        case
            when s.failure is not null then 'compensating'
            when silent.saga_id is not null then 'waiting'
            else 'running'
        end as state
    from earmark_private.sagas as s
    left join silent on s.saga_id = silent.saga_id
    where s.finished_at is null
),

live as (
    select
        states.state,
        count(u.state) as sagas,
        min(u.started_at) as oldest_started_at
    from unnest(array['running', 'waiting', 'compensating']) as states (state)
    left join unfinished as u on states.state = u.state
    group by states.state
)

select
    'sagas' as metric,
    jsonb_build_object('state', l.state) as labels,
    l.sagas::numeric as value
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
        where h.saga_id = s.saga_id and h.kind <> h.step and h.outcome = 'failed'
    ) as failed
where s.finished_at is null and s.failure is not null;

-- A bounded sample, for each participant that has answered lately.
create or replace view earmark_private.step_metrics as
with latest as (
    select
        h.channel,
        h.saga_id,
        h.step,
        h.kind,
        h.outcome,
        h.attempts,
        h.ended_at - h.sent_at as latency
    from earmark_private.saga_history as h
    where h.ended_at > (select earmark.clock() - interval '1 hour')
    order by h.ended_at desc
    limit 10000
),

answered as (
    select
        l.channel,
        percentile_disc(array[0.5, 0.99]) within group (order by l.latency) as latencies,
        sum(greatest(l.attempts, 1))::numeric as deliveries,
        count(distinct row(l.saga_id, l.step, l.kind)) as steps
    from latest as l
    where l.outcome in ('succeeded', 'failed')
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
