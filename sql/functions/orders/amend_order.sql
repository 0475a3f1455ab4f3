create or replace function earmark_private.checked_amend_order(
    context earmark_private.config, account_id text, order_id text, amend_id text, quantity numeric,
    limit_price numeric, expected_version integer, stop_price numeric
)
returns earmark_private.request language plpgsql stable as $$
declare
    amendment earmark_private.amendments;
begin
    amendment.account_id := account_id;
    amendment.order_id := order_id;
    amendment.amend_id := earmark_private.checked_id('amend_id', amend_id);
    amendment.quantity := earmark_private.optional_positive('quantity', quantity);
    amendment.limit_price := earmark_private.optional_positive('limit_price', limit_price);
    amendment.stop_price := earmark_private.optional_positive('stop_price', stop_price);
    if coalesce(quantity, limit_price, stop_price) is null then
        perform earmark_private.invalid(
            'quantity, limit_price or stop_price', 'given', null, 'Name what should change.'
        );
    end if;
    return earmark_private.new_request('amend_order', account_id, order_id, expected_version, amendment => amendment);
end;
$$;

create or replace function earmark_private.check_amendable(ord earmark_private.orders, asked earmark_private.amendments)
returns void language plpgsql stable as $$
declare
    obstacle text := case
        when not ord.live then 'it is ' || ord.state
        when ord.cancel_pending then 'its cancel has been asked for'
        when ord.pending_amend_id is not null then format('amendment "%s" is still pending', ord.pending_amend_id)
        when asked.quantity < ord.filled_quantity
            then format('quantity %s is below the %s that has filled', asked.quantity, ord.filled_quantity)
        when ord.amount is not null then 'it is for an amount'
        when asked.stop_price is not null and ord.stop_price is null then 'it is no stop, and cannot become one'
        when asked.stop_price is not null and ord.triggered_at is not null then 'its stop has been triggered'
        when asked.quantity is not null and ord.oco_with is not null and ord.waits_for is not null
            then 'its quantity follows that of order ' || earmark_private.quoted(ord.oco_with)
    end;
begin
    if obstacle is not null then
        raise exception 'order % cannot be amended: %', earmark_private.quoted(ord.order_id), obstacle
            using errcode = 'MK007',
            hint = 'A live order takes one amendment at a time. quantity is the new total, fills included.';
    end if;
end;
$$;

create or replace function earmark_private.check_tick_and_lot(
    ord earmark_private.orders, asked earmark_private.amendments, room numeric
)
returns void language plpgsql stable as $$
declare
    may_be_odd boolean := asked.quantity = ord.ordered_quantity
        or ord.side = 'sell' and asked.quantity = ord.filled_quantity + ord.reserved_quantity + room;
    objection earmark_private.objection := earmark_private.objection_to_figures(
        earmark_private.instrument_of(ord.symbol), case when may_be_odd is not true then asked.quantity end,
        asked.limit_price, asked.stop_price
    );
begin
    if objection.kind is not null then
        raise exception 'order % cannot be amended: %', earmark_private.quoted(ord.order_id), objection.detail
            using errcode = 'MK007', hint = 'earmark.instruments has each symbol''s tick_size and lot_size.';
    end if;
end;
$$;

create or replace function earmark_private.check_not_confirmed(asked earmark_private.amendments)
returns void language sql stable as $$
    -- A confirmation that has this id already would answer the amendment unsent, and give force to terms that the
    -- venue never saw.
    select earmark_private.id_conflict('amend_id', asked.amend_id, 'an amendment that the venue confirmed unasked')
    from earmark_private.reports as r
    where r.account_id = asked.account_id and r.order_id = asked.order_id and r.kind = 'amended'
        and r.report_id = asked.amend_id and not r.unmatched
        and (coalesce(asked.quantity, r.quantity), coalesce(asked.limit_price, r.price), asked.stop_price)
            is distinct from (r.quantity, r.price, null);
$$;

create or replace function earmark_private.check_affordable(
    before earmark_private.orders, after earmark_private.orders, room numeric
)
returns void language plpgsql stable as $$
declare
    needed numeric := earmark_private.reservation_of(after) - earmark_private.reservation_of(before);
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

create or replace function earmark_private.decide_amending(
    context earmark_private.config, request earmark_private.request, before earmark_private.orders,
    account earmark_private.accounts, holding earmark_private.positions
)
returns earmark_private.decision language plpgsql as $$
declare
    asked earmark_private.amendments := request.amendment;
    earlier earmark_private.amendments;
    after earmark_private.orders := before;
    room numeric;
    cause earmark_private.cause := earmark_private.new_cause(
        'amend_requested', null, asked.quantity, asked.limit_price, asked.amend_id, stop_price => asked.stop_price
    );
begin
    select * into earlier
    from earmark_private.amendments as a
    where a.account_id = asked.account_id and a.order_id = asked.order_id and a.amend_id = asked.amend_id;
    if found then
        if (earlier.quantity, earlier.limit_price, earlier.stop_price)
            is distinct from (asked.quantity, asked.limit_price, asked.stop_price)
        then
            perform earmark_private.id_conflict('amend_id', asked.amend_id, concat_ws(
                ' and ', 'quantity ' || earlier.quantity, 'limit_price ' || earlier.limit_price,
                'stop_price ' || earlier.stop_price
            ));
        end if;
        return null;
    end if;

    perform earmark_private.check_not_confirmed(asked);
    perform earmark_private.check_order(before, request.order_id, request.expected_version);
    perform earmark_private.check_amendable(before, asked);
    if context.has_halts or context.has_limits then
        perform earmark_private.check_amendment_allowed(
            context, earmark_private.for_limits(before), asked, account.venue
        );
    end if;
    room := earmark_private.room_for(before, account, holding);
    if context.has_instruments then
        perform earmark_private.check_tick_and_lot(before, asked, room);
    end if;

    after.pending_amend_id := asked.amend_id;
    after.pending_quantity := asked.quantity;
    after.pending_limit := asked.limit_price;
    after.pending_stop := asked.stop_price;
    if before.next_price then
        after.amend_asked_at := context.clock;
    elsif before.waits_for is not null then
        after := earmark_private.with_amendment_made(after, context.clock);
        cause := earmark_private.cause_with_terms('amended_here', after, null);
    end if;
    perform earmark_private.check_affordable(before, after, room);
    asked.ref := earmark_private.new_ref();
    return earmark_private.new_decision(after, cause, 'applied', amendment => asked, amend_id => asked.amend_id);
end;
$$;

create or replace function earmark.amend_order(
    account_id text, order_id text, amend_id text, quantity numeric default null, limit_price numeric default null,
    expected_version integer default null, stop_price numeric default null
)
returns setof earmark.orders rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    context earmark_private.config := earmark_private.context();
    outcome text;
begin
    outcome := earmark_private.carry_out(context, earmark_private.checked_amend_order(
        context, account_id, order_id, amend_id, quantity, limit_price, expected_version, stop_price
    ));
    return query
    select * from earmark.orders as o
    where o.account_id = amend_order.account_id collate "C" and o.order_id = amend_order.order_id collate "C";
end;
$$;

comment on function earmark.amend_order is
'Asks the venue for a new quantity (the new total, fills included), limit or stop. Until it answers, the order '
'holds the larger of the two reservations. One that is held back is amended at once. MK005 if that cannot be '
'paid; MK007 if the order is finished, is for an amount, or has a cancel or another amendment pending.';
grant execute on function earmark.amend_order to earmark_client;
