create or replace function earmark.report_status(
    account_id text, order_id text, filled_quantity numeric, as_of timestamptz
)
returns text language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    context earmark_private.config := earmark_private.context();
    report earmark_private.reports := earmark_private.new_report('status', account_id, order_id);
begin
    report.quantity := earmark_private.checked_non_negative('filled_quantity', filled_quantity);
    report.venue_time := earmark_private.checked_past('as_of', as_of, context.clock);
    -- Corrections can bring a total back to an earlier figure, so each time is a fact of its own.
    report.report_id := report.quantity || ' at ' || earmark_private.iso(as_of);
    return earmark_private.receive(context, report);
end;
$$;

comment on function earmark.report_status is
'The venue''s running total at a time. It books nothing, and opens missing_fills if the fills do not '
'follow. Returns applied, duplicate or held.';
grant execute on function earmark.report_status to earmark_venue;
