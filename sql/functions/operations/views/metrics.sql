create or replace view earmark.metrics as
select m.metric, m.labels, trim_scale(round(m.value, 3)) as value, described.description
from (
    select metric, labels, value from earmark_private.order_metrics
    union all
    select metric, labels, value from earmark_private.outbox_metrics
    union all
    select metric, labels, value from earmark_private.incident_metrics
) as m
left join (
    values
    ('orders', 'Orders in each state.'),
    ('oldest_order_age_seconds', 'The time since the oldest order in each live state was placed.'),
    ('stuck_orders', 'Orders that have an open incident.'),
    ('outbox_depth', 'Messages of each channel that have no answer yet.'),
    ('outbox_retried_messages', 'Unanswered messages that were delivered more than once.'),
    ('oldest_message_age_seconds', 'The time since the oldest unanswered message was written.'),
    ('open_incidents', 'Open incidents of each kind that has any.'),
    ('held_reports', 'Reports that are stored and not applied.')
) as described (metric, description) on m.metric = described.metric;

comment on view earmark.metrics is
'Figures for a dashboard, a row for each metric and set of labels. Reading it costs the same whatever the history.';
grant select on earmark.metrics to earmark_reader;
