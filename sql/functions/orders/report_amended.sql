create or replace function earmark.report_amended(
    account_id text, order_id text, amend_id text, effective_at timestamptz, quantity numeric default null,
    limit_price numeric default null, venue_order_id text default null
)
returns text language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    context earmark_private.config := earmark_private.context();
    report earmark_private.reports := earmark_private.new_report('amended', account_id, order_id);
begin
    report.report_id := earmark_private.checked_id('amend_id', amend_id);
    report.venue_time := earmark_private.checked_past('effective_at', effective_at, context.clock);
    report.quantity := earmark_private.optional_positive('quantity', quantity);
    report.price := earmark_private.optional_positive('limit_price', limit_price);
    report.venue_order_id := earmark_private.optional_id('venue_order_id', venue_order_id);
    return earmark_private.receive(context, report);
end;
$$;

comment on function earmark.report_amended is
'The venue changed the order, asked for or not. Its terms override ours; a term that is left out is the '
'one that we asked for. Returns applied, duplicate or held.';
grant execute on function earmark.report_amended to earmark_venue;
