create or replace function earmark_private.checked_cancel_order(
    context earmark_private.config, account_id text, order_id text, expected_version integer
)
returns earmark_private.request language sql immutable as $$
    select earmark_private.new_request('cancel_order', account_id, order_id, expected_version);
$$;

create or replace function earmark_private.decide_cancel_order(
    context earmark_private.config, request earmark_private.request, ord earmark_private.orders
)
returns earmark_private.decision language plpgsql stable as $$
begin
    -- While a request stands, or once it is granted, another is a repeat.
    if ord.cancel_pending then
        return null;
    end if;
    perform earmark_private.check_order(ord, request.order_id, request.expected_version);
    return case when ord.live then earmark_private.decide_to_cancel(context, ord, null) end;
end;
$$;

create or replace function earmark.cancel_order(account_id text, order_id text, expected_version integer default null)
returns setof earmark.orders rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    context earmark_private.config := earmark_private.context();
    outcome text;
begin
    outcome := earmark_private.carry_out(context, earmark_private.checked_cancel_order(
        context, account_id, order_id, expected_version
    ));
    return query
    select * from earmark.orders as o
    where o.account_id = cancel_order.account_id collate "C" and o.order_id = cancel_order.order_id collate "C";
end;
$$;

comment on function earmark.cancel_order is
'Asks the venue to cancel. That releases nothing, and the order can still fill. An order that is held back, or '
'whose submit nobody has claimed, is cancelled at once, and an amendment that nobody has claimed is withdrawn; at a '
'next_price venue neither is. '
'A finished order is returned as it is. MK004 if expected_version is stale.';
grant execute on function earmark.cancel_order to earmark_client;
