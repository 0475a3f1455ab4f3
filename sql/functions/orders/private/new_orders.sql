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
    account_id text, order_id text, symbol text, side text, quantity numeric, limit_price numeric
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
    o.placed_quantity := earmark_private.checked_positive('quantity', quantity);
    o.ordered_quantity := o.placed_quantity;
    if limit_price is not null then
        o.placed_limit := earmark_private.checked_positive('limit_price', limit_price);
        o.limit_price := o.placed_limit;
        o.loosest_limit := o.placed_limit;
    end if;
    return o;
end;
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
    if o.limit_price is null then
        o.cancel_due_at := least(o.cancel_due_at, context.clock + context.market_order_deadline);
    end if;
    if o.side = 'buy' and o.limit_price is null then
        select p.price, p.fresh into price, fresh from earmark.prices as p where p.symbol = o.symbol;
        o.market_cap := earmark_private.cut(price * (1 + context.market_buy_margin));
        o.price_cap := o.market_cap;
        o.end_reason := case when not found then 'no_price' when not fresh then 'stale_price' end;
    elsif o.side = 'buy' then
        o.price_cap := o.limit_price;
    end if;
    o.budget := trim_scale(earmark_private.share_of(o, o.ordered_quantity, o.price_cap));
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

create or replace function earmark_private.check_same_order(
    earlier earmark_private.orders, again earmark_private.orders
)
returns void language plpgsql stable as $$
begin
    if (
        earlier.adopted, earlier.symbol, earlier.side, earlier.placed_quantity, earlier.placed_limit,
        earlier.time_in_force, earlier.expires_at, earlier.venue_options
    ) is distinct from (
        again.adopted, again.symbol, again.side, again.placed_quantity, again.placed_limit,
        again.time_in_force, again.expires_at, again.venue_options
    ) then
        perform earmark_private.id_conflict('order_id', again.order_id, concat_ws(
            ', ',
            format('an order to %s %s %s', earlier.side, earlier.placed_quantity, earlier.symbol),
            coalesce('limit ' || earlier.placed_limit, 'at market'),
            earlier.time_in_force,
            'expiring at ' || earmark_private.iso(earlier.expires_at),
            case when earlier.venue_options is not null then 'with venue options' end,
            case when earlier.adopted then 'adopted' else 'placed here' end
        ));
    end if;
end;
$$;
