create or replace function earmark.report_cancelled(
    account_id text, order_id text, effective_at timestamptz, filled_quantity numeric default null,
    reason text default null
)
returns text language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    context earmark_private.config := earmark_private.context();
    report earmark_private.reports := earmark_private.new_report('cancelled', account_id, order_id);
begin
    report.venue_time := earmark_private.checked_past('effective_at', effective_at, context.clock);
    if filled_quantity is not null then
        report.quantity := earmark_private.checked_non_negative('filled_quantity', filled_quantity);
    end if;
    report.reason := earmark_private.plain_text(reason);
    return earmark_private.receive(context, report);
end;
$$;

comment on function earmark.report_cancelled is
'The order has ended at the venue, asked for or not. Pass the venue''s total as filled_quantity where it '
'gives one: all else is then released at once, without the wait for late fills. Returns applied, '
'duplicate or held.';
grant execute on function earmark.report_cancelled to earmark_venue;
