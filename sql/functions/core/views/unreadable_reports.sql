create or replace view earmark.unreadable_reports as
select
    r.venue,
    r.report_id,
    r.payload,
    r.error,
    r.received_at,
    r.incident_id,
    i.resolved_at as dismissed_at
from earmark_private.unreadable_reports as r
left join earmark_private.incidents as i on r.incident_id = i.incident_id;

comment on view earmark.unreadable_reports is
'Reports that could not be read, placed or stored because of their content. One needs a person while '
'dismissed_at is null.';
grant select on earmark.unreadable_reports to earmark_reader;
