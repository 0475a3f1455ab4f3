create or replace function earmark.report_cancel_rejected(
    account_id text, order_id text, request integer default 1, reason text default null
)
returns text language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    context earmark_private.config := earmark_private.context();
    report earmark_private.reports := earmark_private.new_report('cancel_rejected', account_id, order_id);
begin
    report.report_id := earmark_private.checked_count('request', request);
    report.reason := earmark_private.plain_text(reason);
    return earmark_private.receive(context, report);
end;
$$;

comment on function earmark.report_cancel_rejected is
'The venue refused a cancel. request is from the cancel''s payload: 1 for the order''s first. Returns '
'applied, duplicate or held.';
grant execute on function earmark.report_cancel_rejected to earmark_venue;
