create or replace function earmark.report_correction(
    account_id text, order_id text, fill_id text, correction_id text, quantity numeric, price numeric,
    corrected_at timestamptz, fee numeric default 0
)
returns text language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    context earmark_private.config := earmark_private.context();
    report earmark_private.reports := earmark_private.new_report('correction', account_id, order_id);
begin
    report.corrects := earmark_private.checked_id('fill_id', fill_id);
    report.report_id := earmark_private.checked_id('correction_id', correction_id);
    report.quantity := earmark_private.checked_non_negative('quantity', quantity);
    if quantity > 0 then
        report.price := earmark_private.checked_positive('price', price);
    else
        -- A bust's price means nothing, so it must not tell two deliveries apart.
        perform earmark_private.checked_non_negative('price', coalesce(price, 0));
        report.price := 0;
    end if;
    report.fee := earmark_private.checked_signed('fee', fee);
    report.venue_time := earmark_private.checked_past('corrected_at', corrected_at, context.clock);
    return earmark_private.receive(context, report);
end;
$$;

comment on function earmark.report_correction is
'Replaces a fill''s quantity, price and fee. Quantity 0 is a bust. fill_id may name an earlier '
'correction. Returns applied, duplicate or held.';
grant execute on function earmark.report_correction to earmark_venue;
