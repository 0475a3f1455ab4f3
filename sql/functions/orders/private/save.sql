-- The one place that writes an order, and moves everything else to what it now implies.

create or replace function earmark_private.write_order(before earmark_private.orders, o earmark_private.orders)
returns void language plpgsql as $$
begin
    if before.version = 0 then
        insert into earmark_private.orders select o.*;
        return;
    end if;

    update earmark_private.orders as stored
    set
        version = o.version, state = o.state, reserved = o.reserved, reserved_quantity = o.reserved_quantity,
        filled_quantity = o.filled_quantity, notional = o.notional, spent = o.spent,
        heard = o.heard, rejected = o.rejected, corrected = o.corrected, held_count = o.held_count,
        venue_order_id = o.venue_order_id, end_reason = o.end_reason,
        cancel_requests = o.cancel_requests, cancel_pending = o.cancel_pending, cancel_reason = o.cancel_reason,
        cancel_due_at = o.cancel_due_at, cancelled_at = o.cancelled_at, overdue_through = o.overdue_through,
        cancel_total = o.cancel_total, cancel_ceiling = o.cancel_ceiling, status_total = o.status_total,
        missing_since = o.missing_since, excused_quantity = o.excused_quantity,
        vouched_quantity = o.vouched_quantity, booked_after_cancel = o.booked_after_cancel,
        booked_beyond_limit = o.booked_beyond_limit,
        amended = o.amended, ordered_quantity = o.ordered_quantity, limit_price = o.limit_price,
        price_cap = o.price_cap, loosest_limit = o.loosest_limit, amended_ref = o.amended_ref,
        pending_amend_id = o.pending_amend_id, pending_quantity = o.pending_quantity,
        pending_limit = o.pending_limit
    where stored.account_id = o.account_id and stored.order_id = o.order_id and stored.version = before.version;
    if not found then
        raise exception 'order % changed while its account was locked', earmark_private.quoted(o.order_id)
            using errcode = 'serialization_failure', hint = 'Try the transaction again.';
    end if;
end;
$$;

create or replace function earmark_private.announce_order(
    context earmark_private.config, before earmark_private.orders, after earmark_private.orders,
    cause earmark_private.cause
)
returns void language plpgsql as $$
declare
    shown earmark.orders := earmark_private.shown_order(after);
    payload jsonb := to_jsonb(shown) - '{placed_at,release_due_at,expires_at,waiting_for,needs_attention}'::text[];
begin
    if cause.event in ('fill', 'correction') then
        perform earmark_private.emit_event(context, 'order.fill', after.account_id, payload || jsonb_build_object(
            'fill_id', cause.detail, 'fill_quantity', cause.quantity, 'fill_price', cause.price,
            'correction', cause.event = 'correction', 'venue_time', earmark_private.iso(cause.venue_time)
        ));
    end if;
    if after.state is distinct from before.state then
        perform earmark_private.emit_event(context, 'order.' || after.state, after.account_id, payload);
    end if;
end;
$$;

-- `after` is `before` with one more fact in its summary; for a new order, `before` has version 0 and no
-- state. `traded_at` and `trades` describe a fill that was booked or changed, as move_shares takes them.
create or replace function earmark_private.save_order(
    context earmark_private.config, account earmark_private.accounts, before earmark_private.orders,
    after earmark_private.orders, cause earmark_private.cause, traded_at timestamptz default null,
    trades integer default 0
)
returns earmark_private.orders language plpgsql as $$
declare
    spent numeric := after.spent - before.spent;
    reserved numeric;
    entry_id bigint;
begin
    if coalesce(after.cancel_total, after.status_total) is not null then
        after := earmark_private.with_missing_fills(after);
    end if;
    after := earmark_private.derived(after);
    after.version := before.version + 1;
    perform earmark_private.write_order(before, after);

    reserved := after.reserved - before.reserved;
    if spent <> 0 or reserved <> 0 then
        account := earmark_private.move_cash(context, account, 0, spent, reserved);
        entry_id := account.entries;
    elsif before.version = 0 then
        perform earmark_private.touch_account(account.account_id);
    end if;
    if traded_at is not null or after.reserved_quantity <> before.reserved_quantity then
        perform earmark_private.move_shares(
            context, after.account_id, after.symbol, after.reserved_quantity - before.reserved_quantity,
            traded_at, trades,
            case after.side when 'buy' then 1 else -1 end * (after.filled_quantity - before.filled_quantity), spent
        );
    end if;
    insert into earmark_private.steps (
        account_id, order_id, version, event, venue_time, quantity, price, detail, received_at, entry_id,
        available_change, reserved_change, spent_change, filled_quantity, reserved_quantity, available
    )
    values (
        after.account_id, after.order_id, after.version, cause.event, cause.venue_time, cause.quantity,
        cause.price, cause.detail, context.clock, entry_id, -reserved - spent, reserved, spent,
        after.filled_quantity, after.reserved_quantity, earmark_private.available(account)
    );

    perform earmark_private.update_outbox(context, account.venue, before, after);
    perform earmark_private.update_deadlines(context, before, after);
    if context.subscribed then
        perform earmark_private.announce_order(context, before, after, cause);
    end if;
    return after;
end;
$$;

-- Saves a step, and then all that follows from it for held reports and incidents.
create or replace function earmark_private.settle(
    context earmark_private.config, account earmark_private.accounts, before earmark_private.orders,
    after earmark_private.orders, cause earmark_private.cause
)
returns earmark_private.orders language sql as $$
    select earmark_private.review_order(
        context, before, earmark_private.save_order(context, account, before, after, cause)
    );
$$;
