create or replace view earmark.health as
select
    c.check_name,
    c.subject collate "default" as subject,
    c.verdict,
    trim_scale(round(c.figure, 3)) as figure,
    c.unit,
    case when c.verdict <> 'ok' then c.advice end collate "default" as advice
from (
    select 'overdue_deadlines' as check_name, null as subject, verdict, figure, 'seconds' as unit, advice
    from earmark_private.check_overdue_deadlines
    union all
    select 'unclaimed_messages', subject, verdict, figure, 'seconds', advice
    from earmark_private.check_unclaimed_messages
    union all
    select 'failing_messages', subject, verdict, figure, 'messages', advice
    from earmark_private.check_failing_messages
    union all
    select 'paused_channels', null, verdict, figure, 'channels', advice
    from earmark_private.check_paused_channels
    union all
    select 'open_incidents', null, verdict, figure, 'incidents', advice
    from earmark_private.check_open_incidents
    union all
    select 'frozen_clock', null, verdict, figure, 'seconds', advice
    from earmark_private.check_frozen_clock
    union all
    select 'old_snapshot', null, verdict, figure, 'transactions', advice
    from earmark_private.check_old_snapshot
) as c;

comment on view earmark.health is
'A row for each check, and for each channel (the subject) where the check is of a channel. The verdict is ok, '
'warning or critical, and unless it is ok, advice says what to do. It is computed when read, so it shows a dead '
'scheduler or worker.';
grant select on earmark.health to earmark_reader;
