create or replace function earmark_private.checked_report_amended(
    context earmark_private.config, account_id text, order_id text, amend_id text, effective_at timestamptz,
    quantity numeric, limit_price numeric, venue_order_id text
)
returns earmark_private.request language sql stable as $$
    select earmark_private.report_request(
        'amended', account_id, order_id,
        earmark_private.checked_id('amend_id', amend_id),
        earmark_private.checked_past('effective_at', effective_at, context.clock),
        quantity => earmark_private.optional_positive('quantity', quantity),
        price => earmark_private.optional_positive('limit_price', limit_price),
        venue_order_id => earmark_private.optional_id('venue_order_id', venue_order_id)
    );
$$;

create or replace function earmark.report_amended(
    account_id text, order_id text, amend_id text, effective_at timestamptz, quantity numeric default null,
    limit_price numeric default null, venue_order_id text default null
)
returns text language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    context earmark_private.config := earmark_private.context();
begin
    return earmark_private.carry_out(context, earmark_private.checked_report_amended(
        context, account_id, order_id, amend_id, effective_at, quantity, limit_price, venue_order_id
    ));
end;
$$;

comment on function earmark.report_amended is
'The venue changed the order, asked for or not. Its terms override ours; a term that is left out is the '
'one that we asked for. Returns applied, duplicate or held.';
grant execute on function earmark.report_amended to earmark_venue;
