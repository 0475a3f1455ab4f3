create or replace function earmark.report_amend_rejected(
    account_id text, order_id text, amend_id text, reason text default null
)
returns text language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    context earmark_private.config := earmark_private.context();
    report earmark_private.reports := earmark_private.new_report('amend_rejected', account_id, order_id);
begin
    report.report_id := earmark_private.checked_id('amend_id', amend_id);
    report.reason := earmark_private.plain_text(reason);
    return earmark_private.receive(context, report);
end;
$$;

comment on function earmark.report_amend_rejected is
'The venue refused an amendment, and the old terms stand. Returns applied, duplicate or held.';
grant execute on function earmark.report_amend_rejected to earmark_venue;
