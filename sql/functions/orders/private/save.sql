-- Writes an order's step, and moves everything else to what it now implies. fills_by_set.sql and releases_by_set.sql
-- write their plain steps themselves, so a column that a fill or a release changes must be added there too.

create or replace function earmark_private.write_order(before earmark_private.orders, o earmark_private.orders)
returns earmark_private.orders language plpgsql as $$
begin
    if before.version = 0 then
        o.ordinal := nextval('earmark_private.order_ordinals');
        insert into earmark_private.orders select o.*;
        return o;
    end if;

    update earmark_private.orders as stored
    set
        version = o.version, state = o.state, live = o.live,
        reserved = o.reserved, reserved_quantity = o.reserved_quantity,
        filled_quantity = o.filled_quantity, notional = o.notional, spent = o.spent,
        heard = o.heard, rejected = o.rejected, corrected = o.corrected, held_count = o.held_count,
        venue_order_id = o.venue_order_id, end_reason = o.end_reason,
        cancel_requests = o.cancel_requests, cancel_pending = o.cancel_pending, cancel_reason = o.cancel_reason,
        cancel_due_at = o.cancel_due_at, cancelled_at = o.cancelled_at, window_passed = o.window_passed,
        cancel_total = o.cancel_total, cancel_ceiling = o.cancel_ceiling, status_total = o.status_total,
        missing_since = o.missing_since, missing_overdue = o.missing_overdue, excused_quantity = o.excused_quantity,
        vouched_quantity = o.vouched_quantity, booked_after_cancel = o.booked_after_cancel,
        booked_beyond_limit = o.booked_beyond_limit,
        amended = o.amended, ordered_quantity = o.ordered_quantity, limit_price = o.limit_price,
        price_cap = o.price_cap, loosest_limit = o.loosest_limit, amended_ref = o.amended_ref,
        pending_amend_id = o.pending_amend_id, pending_quantity = o.pending_quantity,
        pending_limit = o.pending_limit, amend_overtaken = o.amend_overtaken, cancel_received_at = o.cancel_received_at
    where stored.account_id = o.account_id and stored.order_id = o.order_id and stored.version = before.version;
    if not found then
        raise exception 'order % changed while its account was locked', earmark_private.quoted(o.order_id)
            using errcode = 'serialization_failure', hint = 'Try the transaction again.';
    end if;
    return o;
end;
$$;

-- `after` is `before` with one more fact in its summary; for a new order, `before` has version 0 and no
-- state. `traded_at` and `trades` describe a fill that was booked or changed, as with_shares takes them.
create or replace function earmark_private.save_order(
    context earmark_private.config, account earmark_private.accounts, before earmark_private.orders,
    after earmark_private.orders, cause earmark_private.cause, traded_at timestamptz default null,
    trades integer default 0
)
returns earmark_private.orders language plpgsql as $$
begin
    if earmark_private.has_totals(after) then
        after := earmark_private.with_missing_fills(context, after);
    end if;
    after := earmark_private.write_order(before, earmark_private.derived(after));

    if earmark_private.moves_cash(before, after) or not (before.live and after.live) then
        account := earmark_private.save_account(
            context, account, earmark_private.account_after(account, before, after)
        );
    end if;
    if traded_at is not null or after.reserved_quantity <> before.reserved_quantity then
        perform earmark_private.move_shares(
            context, after.account_id, after.symbol, after.reserved_quantity - before.reserved_quantity,
            traded_at, trades, earmark_private.shares_gained(before, after), after.spent - before.spent
        );
    end if;
    insert into earmark_private.steps select * from earmark_private.step_of(context, account, before, after, cause);

    if context.subscribed_to_orders or earmark_private.has_errands(before) or earmark_private.has_errands(after) then
        perform earmark_private.follow_up(context, account.venue, before, after, cause);
    end if;
    if after.live and not before.live and before.version > 0 then
        perform earmark_paper.note_reopened(after.account_id, after.order_id, after.venue_options);
    end if;
    return after;
end;
$$;

-- Saves a step, and then all that follows from it for held reports and incidents.
create or replace function earmark_private.settle(
    context earmark_private.config, account earmark_private.accounts, before earmark_private.orders,
    after earmark_private.orders, cause earmark_private.cause
)
returns earmark_private.orders language plpgsql as $$
begin
    return earmark_private.review_order(
        context, before, earmark_private.save_order(context, account, before, after, cause)
    );
end;
$$;
