create or replace function earmark.adopt_order(
    account_id text, order_id text, symbol text, side text, quantity numeric, limit_price numeric default null
)
returns setof earmark.orders rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    context earmark_private.config := earmark_private.context();
    ord earmark_private.orders := earmark_private.new_order(context, order_id, symbol, side, quantity, limit_price);
    account earmark_private.accounts := earmark_private.lock_account(account_id);
    earlier earmark_private.orders := earmark_private.load_order(account_id, order_id);
    cause earmark_private.cause;
begin
    ord.account_id := account.account_id;
    ord.adopted := true;
    if earlier.order_id is not null then
        perform earmark_private.check_same_order(earlier, ord);
        return next earmark_private.shown_order(earlier);
        return;
    end if;

    -- The venue has the order whatever we think of its price, so even a stale one serves for the cap.
    ord := earmark_private.budgeted(context, ord);
    ord.end_reason := null;
    update earmark_private.reports as r
    set stray = false
    where r.order_id = ord.order_id and r.account_id = ord.account_id and r.objection is not null;
    get diagnostics ord.held_count = row_count;
    ord.heard := ord.held_count > 0;

    cause := earmark_private.first_cause('adopted', ord);
    ord := earmark_private.settle(context, account, ord, ord, cause);
    perform earmark_private.review_strays(context, ord.account_id, ord.order_id);
    perform earmark_private.record_action('adopt_order', ord.account_id || ' ' || ord.order_id);
    return next earmark_private.shown_order(ord);
end;
$$;

comment on function earmark.adopt_order is
'Records an order that was placed elsewhere, and applies the reports that were held for it. It sends nothing, '
'and is never refused for funds, so it can leave a shortfall.';
grant execute on function earmark.adopt_order to earmark_operator;
