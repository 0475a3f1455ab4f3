create or replace function earmark_private.checked_report_fill(
    context earmark_private.config, account_id text, order_id text, fill_id text, quantity numeric, price numeric,
    executed_at timestamptz, fee numeric, value numeric, fee_quantity numeric
)
returns earmark_private.request language sql stable as $$
    select earmark_private.report_request(
        'fill', account_id, order_id,
        earmark_private.checked_id('fill_id', fill_id),
        earmark_private.checked_past('executed_at', executed_at, context.clock),
        quantity => earmark_private.checked_positive('quantity', quantity),
        price => earmark_private.checked_positive('price', price),
        fee => earmark_private.checked_signed('fee', fee),
        value => value, fee_quantity => fee_quantity
    );
$$;

create or replace function earmark.report_fill(
    account_id text, order_id text, fill_id text, quantity numeric, price numeric, executed_at timestamptz,
    fee numeric default 0, value numeric default null, fee_quantity numeric default 0
)
returns text language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    context earmark_private.config := earmark_private.context();
begin
    return earmark_private.carry_out(context, earmark_private.checked_report_fill(
        context, account_id, order_id, fill_id, quantity, price, executed_at, fee, value, fee_quantity
    ));
end;
$$;

comment on function earmark.report_fill is
'One execution, with its own quantity and not the running total. It is booked whenever it arrives, if '
'the venue was entitled to make it. A fee below 0 is a rebate. value is what the venue billed before the fee, '
'where it rounds. fee_quantity is a buy''s fee in the symbol itself. Returns applied, duplicate or held.';
grant execute on function earmark.report_fill to earmark_venue;
