-- When health complains, and when an incident pages. No call on the path of an order reads these.

insert into earmark_private.settings (name, type, default_value, minimum, maximum, description)
values
('alert_after', 'interval', '30 seconds', 0, 1e9, 'How long a new incident may stay open before it pages.'),
(
    'health_overdue_after', 'interval', '1 minute', 0, 1e9,
    'How long due work may wait for the sweep or for a worker before health calls it critical.'
),
(
    'health_snapshot_age', 'integer', '1000000', 1, 2e9,
    'How many transactions old a snapshot may be before health warns that it holds back vacuum.'
);

-- The end of its grace period. Null if there was no subscriber when it opened.
alter table earmark_private.incidents add column alert_at timestamptz;
