create or replace view earmark.deferred_reports as
select
    r.venue,
    r.report_id,
    r.payload,
    r.error,
    r.deferred_at,
    r.ordinal
from earmark_private.deferred_reports as r;

comment on view earmark.deferred_reports is
'Reports that a worker could not store yet, and why. The venue''s workers keep trying them, in the order of ordinal.';
grant select on earmark.deferred_reports to earmark_reader;
