create or replace function earmark.report_fill(
    account_id text, order_id text, fill_id text, quantity numeric, price numeric, executed_at timestamptz,
    fee numeric default 0
)
returns text language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    context earmark_private.config := earmark_private.context();
    report earmark_private.reports := earmark_private.new_report('fill', account_id, order_id);
begin
    report.report_id := earmark_private.checked_id('fill_id', fill_id);
    report.quantity := earmark_private.checked_positive('quantity', quantity);
    report.price := earmark_private.checked_positive('price', price);
    report.fee := earmark_private.checked_non_negative('fee', fee);
    report.venue_time := earmark_private.checked_past('executed_at', executed_at, context.clock);
    return earmark_private.receive(context, report);
end;
$$;

comment on function earmark.report_fill is
'One execution, with its own quantity and not the running total. It is booked whenever it arrives, if '
'the venue was entitled to make it. Returns applied, duplicate or held.';
grant execute on function earmark.report_fill to earmark_venue;
