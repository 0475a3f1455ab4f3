-- The figures of earmark.metrics, a view for each subject. None reads the history.

create or replace view earmark_private.order_metrics as
with counted as (
    select
        s.state,
        s.live,
        coalesce(c.orders, 0) as orders,
        c.oldest_placed_at
    from (
        values
        ('accepted', true), ('working', true), ('partially_filled', true), ('cancel_requested', true),
        ('filled', false), ('cancelled', false), ('rejected', false)
    ) as s (state, live)
    left join earmark_private.order_counts as c on s.state = c.state
)

select
    'orders' as metric,
    jsonb_build_object('state', c.state) as labels,
    c.orders::numeric as value
from counted as c
union all
select
    'oldest_order_age_seconds' as metric,
    jsonb_build_object('state', c.state) as labels,
    greatest(extract(epoch from earmark.clock() - c.oldest_placed_at), 0) as value
from counted as c
where c.live
union all
select
    'stuck_orders' as metric,
    '{}' as labels,
    count(distinct row(i.owner_id, i.subject)) as value
from earmark_private.incidents as i
where i.resolved_at is null and i.owner_kind = 'account' and i.subject <> '';

create or replace view earmark_private.outbox_metrics as
with waiting as (
    select
        m.channel,
        count(*) as depth,
        count(*) filter (where m.attempt > 1) as retried,
        min(m.created_at) as since
    from earmark_private.messages as m
    group by m.channel
)

select
    figure.metric,
    jsonb_build_object('channel', c.channel) as labels,
    coalesce(figure.value, 0) as value
from earmark_private.channels as c
left join waiting on c.channel = waiting.channel
cross join lateral (
    values
    ('outbox_depth', waiting.depth),
    ('outbox_retried_messages', waiting.retried),
    ('oldest_message_age_seconds', greatest(extract(epoch from earmark.clock() - waiting.since), 0))
) as figure (metric, value);

create or replace view earmark_private.incident_metrics as
select
    'open_incidents' as metric,
    jsonb_build_object('kind', i.kind) as labels,
    count(*) as value
from earmark_private.incidents as i
where i.resolved_at is null
group by i.kind
union all
select
    'held_reports' as metric,
    '{}' as labels,
    count(*) as value
from earmark_private.reports as r
where r.objection is not null;
