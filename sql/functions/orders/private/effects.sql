-- What an order's step, from `before` to `after`, means for its account and its story. All pure.

create or replace function earmark_private.moves_cash(before earmark_private.orders, after earmark_private.orders)
returns boolean language sql immutable as $$
    select after.spent <> before.spent or after.reserved <> before.reserved;
$$;

create or replace function earmark_private.shares_gained(before earmark_private.orders, after earmark_private.orders)
returns numeric language sql immutable as $$
    select case after.side when 'buy' then 1 else -1 end * (after.filled_quantity - before.filled_quantity);
$$;

create or replace function earmark_private.counted(account earmark_private.accounts, state text, orders integer)
returns earmark_private.accounts language plpgsql immutable as $$
begin
    case state
    when 'filled' then
        account.filled_orders := account.filled_orders + orders;
    when 'cancelled' then
        account.cancelled_orders := account.cancelled_orders + orders;
    else
        account.rejected_orders := account.rejected_orders + orders;
    end case;
    return account;
end;
$$;

create or replace function earmark_private.account_after(
    account earmark_private.accounts, before earmark_private.orders, after earmark_private.orders
)
returns earmark_private.accounts language plpgsql immutable as $$
begin
    if earmark_private.moves_cash(before, after) then
        account := earmark_private.with_entry(account, 0, after.spent - before.spent, after.reserved - before.reserved);
    end if;
    if before.state = after.state then
        return account;
    elsif not before.live and before.version > 0 then
        account := earmark_private.counted(account, before.state, -1);
    end if;
    if not after.live then
        account := earmark_private.counted(account, after.state, 1);
    end if;
    return account;
end;
$$;

create or replace function earmark_private.cause_of(booking earmark_private.booking)
returns earmark_private.cause language sql immutable as $$
    select (
        'fill', (booking.fill).venue_time, booking.quantity, booking.price, (booking.fill).report_id, null
    )::earmark_private.cause;
$$;

-- `account` is as the step leaves it.
create or replace function earmark_private.step_of(
    context earmark_private.config, account earmark_private.accounts, before earmark_private.orders,
    after earmark_private.orders, cause earmark_private.cause
)
returns setof earmark_private.steps language sql immutable as $$
    select
        case when earmark_private.moves_cash(before, after) then account.entries end as entry_id,
        cause.venue_time,
        context.clock as received_at,
        after.version,
        after.account_id,
        after.order_id,
        cause.event,
        cause.quantity,
        cause.price,
        cause.detail,
        nullif(after.reserved - before.reserved, 0) as reserved_change,
        nullif(after.spent - before.spent, 0) as spent_change,
        nullif(after.filled_quantity, 0) as filled_quantity,
        nullif(after.reserved_quantity, 0) as reserved_quantity,
        earmark_private.available(account) as available,
        cause.ref;
$$;
