create or replace function earmark_private.check_amendable(ord earmark_private.orders, quantity numeric)
returns void language plpgsql stable as $$
declare
    obstacle text := case
        when not ord.live then 'it is ' || ord.state
        when ord.cancel_pending then 'its cancel has been asked for'
        when ord.pending_amend_id is not null then format('amendment "%s" is still pending', ord.pending_amend_id)
        when quantity < ord.filled_quantity
            then format('quantity %s is below the %s that has filled', quantity, ord.filled_quantity)
    end;
begin
    if obstacle is not null then
        raise exception 'order % cannot be amended: %', earmark_private.quoted(ord.order_id), obstacle
            using errcode = 'MK007',
            hint = 'A live order takes one amendment at a time. quantity is the new total, fills included.';
    end if;
end;
$$;

-- A confirmation that has this id already would answer the amendment unsent, and give force to terms that the
-- venue never saw.
create or replace function earmark_private.check_not_confirmed(
    ord earmark_private.orders, amend_id text, quantity numeric, limit_price numeric
)
returns void language sql stable as $$
    select earmark_private.id_conflict('amend_id', amend_id, 'an amendment that the venue confirmed unasked')
    from earmark_private.reports as r
    where r.account_id = ord.account_id and r.order_id = ord.order_id and r.kind = 'amended'
        and r.report_id = amend_id collate "C" and not r.stray
        and (coalesce(check_not_confirmed.quantity, r.quantity), coalesce(limit_price, r.price))
            is distinct from (r.quantity, r.price);
$$;

create or replace function earmark_private.check_affordable(
    account earmark_private.accounts, before earmark_private.orders, after earmark_private.orders
)
returns void language plpgsql stable as $$
declare
    needed numeric := earmark_private.reservation_of(after) - earmark_private.reservation_of(before);
    room numeric := earmark_private.room_for(account, before);
begin
    if needed > room then
        raise exception 'amending order % to quantity % and limit_price % needs % more in %, and % is available',
            earmark_private.quoted(before.order_id), coalesce(after.pending_quantity, after.ordered_quantity),
            coalesce(after.pending_limit::text, after.limit_price::text, 'NULL'), trim_scale(needed),
            case before.side when 'buy' then 'cash' else 'shares' end, trim_scale(room)
            using errcode = 'MK005', hint = 'Until the venue answers, an order holds enough for both sets of terms.';
    end if;
end;
$$;

create or replace function earmark.amend_order(
    account_id text, order_id text, amend_id text, quantity numeric default null, limit_price numeric default null,
    expected_version integer default null
)
returns setof earmark.orders rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
    context earmark_private.config := earmark_private.context();
    account earmark_private.accounts;
    before earmark_private.orders;
    after earmark_private.orders;
    earlier earmark_private.amendments;
    cause earmark_private.cause;
begin
    perform earmark_private.checked_id('amend_id', amend_id);
    quantity := earmark_private.optional_positive('quantity', quantity);
    limit_price := earmark_private.optional_positive('limit_price', limit_price);
    if quantity is null and limit_price is null then
        perform earmark_private.invalid('quantity or limit_price', 'given', null, 'Name what should change.');
    end if;

    account := earmark_private.lock_account(account_id);
    before := earmark_private.existing_order(account_id, order_id);
    select * into earlier
    from earmark_private.amendments as a
    where a.account_id = before.account_id and a.order_id = before.order_id and a.amend_id = amend_id collate "C";
    if found then
        if (earlier.quantity, earlier.limit_price) is distinct from (quantity, limit_price) then
            perform earmark_private.id_conflict('amend_id', amend_id, concat_ws(
                ' and ', 'quantity ' || earlier.quantity, 'limit_price ' || earlier.limit_price
            ));
        end if;
        return next earmark_private.shown_order(before);
        return;
    end if;

    perform earmark_private.check_not_confirmed(before, amend_id, quantity, limit_price);
    perform earmark_private.check_version(before, expected_version);
    perform earmark_private.check_amendable(before, quantity);
    after := before;
    after.pending_amend_id := amend_id;
    after.pending_quantity := quantity;
    after.pending_limit := limit_price;
    perform earmark_private.check_affordable(account, before, after);

    insert into earmark_private.amendments (account_id, order_id, amend_id, ref, quantity, limit_price)
    values (before.account_id, before.order_id, amend_id, earmark_private.new_ref(), quantity, limit_price);
    cause := ('amend_requested'::text, null::timestamptz, quantity, limit_price, amend_id, null::text);
    after := earmark_private.settle(context, account, before, earmark_private.with_amendments(after), cause);
    return next earmark_private.shown_order(after);
end;
$$;

comment on function earmark.amend_order is
'Asks the venue for a new quantity (the new total, fills included), a new limit, or both. Until it answers, '
'the order holds the larger of the two reservations. MK005 if that cannot be paid; MK007 if the order is '
'finished, or has a cancel or another amendment pending.';
grant execute on function earmark.amend_order to earmark_client;
