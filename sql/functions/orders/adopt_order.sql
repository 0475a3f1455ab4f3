create or replace function earmark.adopt_order(
    account_id text, order_id text, symbol text, side text, quantity numeric, limit_price numeric default null
)
returns setof earmark.orders rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    context earmark_private.config := earmark_private.context();
    ord earmark_private.orders := earmark_private.new_order(account_id, order_id, symbol, side, quantity, limit_price);
    account earmark_private.accounts := earmark_private.lock_current_account(context, account_id);
    earlier earmark_private.orders := earmark_private.load_order(account_id, order_id);
    report earmark_private.reports;
    decision earmark_private.decision;
    matched earmark_private.reports[];
begin
    ord.adopted := true;
    if earlier.order_id is not null then
        perform earmark_private.check_same_order(earlier, ord);
    else
        -- The venue has the order whatever we think of its price, so even a stale one serves for the cap.
        ord := earmark_private.budgeted(context, earmark_private.arranged(context, ord, account));
        ord.end_reason := null;
        for report in select * from earmark_private.held_for(ord.account_id, ord.order_id, unmatched => true) loop
            report.unmatched := false;
            matched := matched || report;
            ord.held_count := ord.held_count + 1;
            ord.heard := true;
        end loop;
        decision := earmark_private.decide_first_step('adopted', ord);
        decision.reports := matched;
        perform earmark_private.review_order(context, ord, earmark_private.save(context, decision, null, account));
        perform earmark_private.review_unmatched(context, ord.account_id, ord.order_id);
        perform earmark_private.record_action('adopt_order', ord.account_id || ' ' || ord.order_id);
    end if;
    return query select * from earmark.orders as o where o.account_id = ord.account_id and o.order_id = ord.order_id;
end;
$$;

comment on function earmark.adopt_order is
'Records an order that was placed elsewhere, and applies the reports that were held for it. It sends nothing, '
'and is never refused for funds, so it can leave a shortfall.';
grant execute on function earmark.adopt_order to earmark_operator;
