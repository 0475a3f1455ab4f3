create or replace view earmark.held_reports as
select
    r.account_id,
    r.order_id,
    r.kind::text as kind,
    nullif(r.report_id, '') as report_id,
    r.objection::text as incident_kind,
    r.objection_detail as why,
    r.quantity,
    earmark_private.as_money(r.price) as price,
    earmark_private.as_money(r.fee) as fee,
    r.corrects,
    r.venue_order_id,
    r.reason,
    r.venue_time,
    r.received_at,
    earmark_private.as_money(r.value) as value,
    r.fee_quantity
from earmark_private.reports as r
where r.objection is not null;

comment on view earmark.held_reports is 'Reports that are stored and not applied, and why.';
grant select on earmark.held_reports to earmark_reader;
