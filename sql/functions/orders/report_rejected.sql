create or replace function earmark.report_rejected(
    account_id text, order_id text, reason text default null
)
returns text language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    context earmark_private.config := earmark_private.context();
    report earmark_private.reports := earmark_private.new_report('rejected', account_id, order_id);
begin
    report.reason := earmark_private.plain_text(reason);
    return earmark_private.receive(context, report);
end;
$$;

comment on function earmark.report_rejected is
'The venue refused the order. Held if the order has fills. Returns applied, duplicate or held.';
grant execute on function earmark.report_rejected to earmark_venue;
