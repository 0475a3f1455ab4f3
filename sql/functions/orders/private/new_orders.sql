create or replace function earmark_private.blank_order()
returns earmark_private.orders language sql immutable as $$
    -- IMMUTABLE, so the planner works it out once.
    select jsonb_populate_record(null::earmark_private.orders, '{
        "version": 0, "time_in_force": "gtc", "live": false, "adopted": false, "heard": false, "rejected": false,
        "amended": false, "corrected": false, "cancel_requests": 0, "cancel_pending": false, "held_count": 0,
        "booked_after_cancel": false, "booked_beyond_limit": false, "filled_quantity": 0, "notional": 0, "spent": 0,
        "reserved": 0, "reserved_quantity": 0, "window_passed": false, "missing_overdue": false
    }');
$$;

create or replace function earmark_private.new_order(
    account_id text, order_id text, symbol text, side text, quantity numeric, limit_price numeric,
    needs_quantity boolean default true
)
returns earmark_private.orders language plpgsql stable as $$
declare
    o earmark_private.orders := earmark_private.blank_order();
begin
    -- An order of which nothing is known but its terms, checked.
    o.account_id := account_id;
    o.order_id := earmark_private.checked_id('order_id', order_id);
    o.symbol := earmark_private.checked_symbol(symbol);
    o.side := earmark_private.checked_keyword('side', side, '{buy,sell}');
    if needs_quantity or quantity is not null then
        o.placed_quantity := earmark_private.checked_positive('quantity', quantity);
        o.ordered_quantity := o.placed_quantity;
    end if;
    if limit_price is not null then
        o.placed_limit := earmark_private.checked_positive('limit_price', limit_price);
        o.limit_price := o.placed_limit;
        o.loosest_limit := o.placed_limit;
    end if;
    return o;
end;
$$;

create or replace function earmark_private.budget_of(o earmark_private.orders)
returns numeric language sql immutable as $$
    select coalesce(o.amount, trim_scale(earmark_private.share_of(o, o.ordered_quantity, o.price_cap)));
$$;

create or replace function earmark_private.budgeted(context earmark_private.config, o earmark_private.orders)
returns earmark_private.orders language plpgsql stable as $$
declare
    price numeric;
    fresh boolean;
begin
    -- Gives a new order its time, deadline, price cap and budget. A market buy without a fresh price gets the reason
    -- too.
    o.placed_at := context.clock;
    o.fee_rate := context.fee_reserve_rate;
    if o.limit_price is null or o.day_ends_at is not null then
        o.deadline_after := context.market_order_deadline;
        o.cancel_due_at := earmark_private.first_cancel_due_at(context, o, context.clock);
    end if;
    if o.side = 'buy' and coalesce(o.limit_price, o.amount) is not null then
        o.price_cap := o.limit_price;
    elsif o.side = 'buy' and o.stop_price is not null then
        o.stop_margin := context.market_buy_margin;
        o.market_cap := earmark_private.cap_at_stop(o, o.stop_price);
        o.price_cap := o.market_cap;
    elsif o.side = 'buy' then
        select p.price, p.fresh into price, fresh from earmark.prices as p where p.symbol = o.symbol;
        o.market_cap := earmark_private.cut(price * (1 + context.market_buy_margin));
        o.price_cap := o.market_cap;
        o.end_reason := case when not found then 'no_price' when not fresh then 'stale_price' end;
    end if;
    o.budget := earmark_private.budget_of(o);
    return o;
end;
$$;

create or replace function earmark_private.room_for(
    o earmark_private.orders, account earmark_private.accounts, holding earmark_private.positions
)
returns numeric language sql stable as $$
    -- What an account can still reserve for this order: cash for a buy, shares for a sale.
    select case o.side
        when 'buy' then earmark_private.available(account)
        else earmark_private.free_shares(account.account_id, o.symbol, holding)
    end;
$$;

create or replace function earmark_private.as_asked_for(o earmark_private.orders)
returns earmark_private.orders language plpgsql stable as $$
begin
    -- An order that was held back may have gone out on other terms than its client gave.
    select s.quantity, s.price, s.stop_price into o.placed_quantity, o.placed_limit, o.placed_stop
    from earmark_private.steps as s
    where s.account_id = o.account_id and s.order_id = o.order_id and s.version = 1;
    return o;
end;
$$;

create or replace function earmark_private.check_same_order(
    earlier earmark_private.orders, again earmark_private.orders
)
returns void language plpgsql stable as $$
begin
    if earmark_private.is_conditional(earlier) then
        earlier := earmark_private.as_asked_for(earlier);
    end if;
    if again.oco_with is not null then
        -- Its limit order decides these.
        again.placed_quantity := earlier.placed_quantity;
        again.parent_order_id := coalesce(again.parent_order_id, earlier.parent_order_id);
    end if;
    if (
        earlier.adopted, earlier.symbol, earlier.side, earlier.placed_quantity, earlier.placed_limit,
        earlier.time_in_force, earlier.expires_at, earlier.venue_options,
        earlier.placed_stop, earlier.amount, earlier.parent_order_id, earlier.oco_with
    ) is distinct from (
        again.adopted, again.symbol, again.side, again.placed_quantity, again.placed_limit,
        again.time_in_force, again.expires_at, again.venue_options,
        again.placed_stop, again.amount, again.parent_order_id, again.oco_with
    ) then
        perform earmark_private.id_conflict('order_id', again.order_id, concat_ws(
            ', ',
            concat_ws(' ', 'an order to', earlier.side, earlier.placed_quantity, earlier.symbol),
            'for ' || earlier.amount,
            coalesce('limit ' || earlier.placed_limit, 'at market'),
            'stop ' || earlier.placed_stop,
            'after ' || earlier.parent_order_id,
            'oco with ' || earlier.oco_with,
            earlier.time_in_force,
            'expiring at ' || earmark_private.iso(earlier.expires_at),
            case when earlier.venue_options is not null then 'with venue options' end,
            case when earlier.adopted then 'adopted' else 'placed here' end
        ));
    end if;
end;
$$;
