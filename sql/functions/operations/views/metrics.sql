create or replace view earmark.metrics as
select
    m.metric,
    m.labels,
    trim_scale(round(m.value, 3)) as value,
    described.description
from (
    select * from earmark_private.order_metrics
    union all
    select * from earmark_private.saga_metrics
    union all
    select * from earmark_private.step_metrics
    union all
    select * from earmark_private.named_saga_metrics
    union all
    select * from earmark_private.outbox_metrics
    union all
    select * from earmark_private.incident_metrics
) as m
left join (
    values
    ('orders', 'Orders in each state.'),
    ('oldest_order_age_seconds', 'The time since the oldest order in each live state was placed.'),
    ('stuck_orders', 'Orders that have an open incident.'),
    ('sagas', 'Sagas in each state.'),
    ('oldest_saga_age_seconds', 'The time since the oldest saga in each live state was started.'),
    ('stuck_sagas', 'Sagas that have an open incident.'),
    ('failed_compensations', 'Failed answers to the compensations of sagas that are still compensating.'),
    ('step_latency_median_seconds', 'The median time from writing a recent step to its answer.'),
    ('step_latency_p99_seconds', 'The 99th percentile of the time from writing a recent step to its answer.'),
    ('step_retry_ratio', 'The fraction of the deliveries of recent steps that were repeats.'),
    ('sagas_by_name', 'Sagas of each name in each state.'),
    ('saga_steps_open', 'Live sagas of each name, by their current step.'),
    ('saga_step_latency_median_seconds', 'The median time from writing a recent step of this name to its answer.'),
    ('saga_step_latency_p99_seconds', 'The 99th percentile of that time, for each saga and step.'),
    ('failed_compensations_total', 'All failed answers that the compensation of each step has ever had.'),
    ('saga_incidents_total', 'All incidents of each kind that each step has ever opened.'),
    ('outbox_depth', 'Messages of each channel that have no answer yet.'),
    ('outbox_retried_messages', 'Unanswered messages that were delivered more than once.'),
    ('oldest_message_age_seconds', 'The time since the oldest unanswered message was written.'),
    ('open_incidents', 'Open incidents of each kind that has any.'),
    ('held_reports', 'Reports that are stored and not applied.')
) as described (metric, description) on m.metric = described.metric;

comment on view earmark.metrics is
'Figures for a dashboard, a row for each metric and set of labels. It reads live work, and never the history.';
grant select on earmark.metrics to earmark_reader;
