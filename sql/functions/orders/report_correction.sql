create or replace function earmark_private.checked_report_correction(
    context earmark_private.config, account_id text, order_id text, fill_id text, correction_id text,
    quantity numeric, price numeric, corrected_at timestamptz, fee numeric, value numeric, fee_quantity numeric
)
returns earmark_private.request language sql stable as $$
    select earmark_private.report_request(
        'correction', account_id, order_id,
        earmark_private.checked_id('correction_id', correction_id),
        earmark_private.checked_past('corrected_at', corrected_at, context.clock),
        quantity => earmark_private.checked_non_negative('quantity', quantity),
        -- A bust's price means nothing, so it must not tell two deliveries apart.
        price => case
            when quantity > 0 then earmark_private.checked_positive('price', price)
            when earmark_private.checked_non_negative('price', coalesce(price, 0)) >= 0 then 0
        end,
        fee => earmark_private.checked_signed('fee', fee),
        value => value, fee_quantity => fee_quantity,
        corrects => earmark_private.checked_id('fill_id', fill_id)
    );
$$;

create or replace function earmark.report_correction(
    account_id text, order_id text, fill_id text, correction_id text, quantity numeric, price numeric,
    corrected_at timestamptz, fee numeric default 0, value numeric default null, fee_quantity numeric default 0
)
returns text language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    context earmark_private.config := earmark_private.context();
begin
    return earmark_private.carry_out(context, earmark_private.checked_report_correction(
        context, account_id, order_id, fill_id, correction_id, quantity, price, corrected_at, fee, value, fee_quantity
    ));
end;
$$;

comment on function earmark.report_correction is
'Replaces a fill''s quantity, price, fee, value and fee_quantity. Quantity 0 is a bust. fill_id may name an earlier '
'correction. Returns applied, duplicate or held.';
grant execute on function earmark.report_correction to earmark_venue;
