create or replace function earmark.cancel_order(account_id text, order_id text, expected_version integer default null)
returns setof earmark.orders rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    context earmark_private.config := earmark_private.context();
    account earmark_private.accounts := earmark_private.lock_account(account_id);
    ord earmark_private.orders := earmark_private.existing_order(account_id, order_id);
begin
    -- While a request stands, or once it is granted, another is a repeat.
    if not ord.cancel_pending then
        perform earmark_private.check_version(ord, expected_version);
        if ord.live then
            ord := earmark_private.request_cancel(context, account, ord, null);
        end if;
    end if;
    return next earmark_private.shown_order(ord);
end;
$$;

comment on function earmark.cancel_order is
'Asks the venue to cancel. That releases nothing, and the order can still fill. An order whose submit nobody '
'has claimed is cancelled at once, and an amendment that nobody has claimed is withdrawn. '
'A finished order is returned as it is. MK004 if expected_version is stale.';
grant execute on function earmark.cancel_order to earmark_client;
