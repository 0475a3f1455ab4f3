create or replace view earmark.health as
select
    c.check_name,
    c.subject,
    c.verdict,
    trim_scale(round(c.figure, 3)) as figure,
    c.unit,
    case when c.verdict <> 'ok' then c.advice end as advice
from (
    select * from earmark_private.check_overdue_deadlines
    union all
    select * from earmark_private.check_unclaimed_messages
    union all
    select * from earmark_private.check_failing_messages
    union all
    select * from earmark_private.check_failing_paper_orders
    union all
    select * from earmark_private.check_paused_channels
    union all
    select * from earmark_private.check_open_incidents
    union all
    select * from earmark_private.check_frozen_clock
    union all
    select * from earmark_private.check_old_snapshot
    union all
    select * from earmark_private.check_sweep_job
    union all
    select * from earmark_private.check_failing_due_items
    union all
    select * from earmark_private.check_halts
    union all
    select * from earmark_private.check_calendar_ends
) as c;

comment on view earmark.health is
'A row for each check, and for each channel (the subject) where the check is of a channel. The verdict is ok, '
'warning or critical, and unless it is ok, advice says what to do. It is computed when read, so it shows a dead '
'scheduler or worker.';
grant select on earmark.health to earmark_reader;
