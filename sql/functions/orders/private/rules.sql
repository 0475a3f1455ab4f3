-- What follows from the facts about an order. Every function here is pure: try one with a SELECT.

create or replace function earmark_private.quantity_of(o earmark_private.orders)
returns numeric language sql immutable
return case when o.filled_quantity > o.ordered_quantity then o.filled_quantity else o.ordered_quantity end;
comment on function earmark_private.quantity_of is
'An operator may book fills past the quantity that was ordered, and the order then grows.';

create or replace function earmark_private.unfilled(o earmark_private.orders)
returns numeric language sql immutable
return greatest(o.ordered_quantity - o.filled_quantity, 0);

create or replace function earmark_private.state_of(o earmark_private.orders)
returns text language sql immutable as $$
    select case
        when o.filled_quantity >= greatest(o.ordered_quantity, o.pending_quantity) then 'filled'
        when o.rejected then 'rejected'
        when o.cancelled_at is not null then 'cancelled'
        when o.cancel_pending then 'cancel_requested'
        when o.filled_quantity > 0 then 'partially_filled'
        when o.heard then 'working'
        else 'accepted'
    end;
$$;

create or replace function earmark_private.share_of(o earmark_private.orders, quantity numeric, price_cap numeric)
returns numeric language sql immutable
return case o.side when 'buy' then trunc(quantity * coalesce(price_cap, 0) * (1 + o.fee_rate), 18) else quantity end;
comment on function earmark_private.share_of is
'What a quantity ties up: for a buy its share of the budget, and for a sale the shares themselves.';

create or replace function earmark_private.cap_at_stop(o earmark_private.orders, stop_price numeric)
returns numeric language sql immutable
return case when o.limit_price is null then trim_scale(trunc(stop_price * (1 + o.stop_margin), 18)) end;
comment on function earmark_private.cap_at_stop is 'Null unless the order is a stop buy at market.';

create or replace function earmark_private.pending_cap(o earmark_private.orders)
returns numeric language sql immutable
return coalesce(o.pending_limit, earmark_private.cap_at_stop(o, o.pending_stop), o.price_cap);
comment on function earmark_private.pending_cap is 'The order''s price_cap if its pending amendment is confirmed.';

create or replace function earmark_private.is_off_value(quantity numeric, price numeric, value numeric)
returns boolean language sql immutable
return abs(value - quantity * price) > greatest(quantity * price * 0.01, 1);
comment on function earmark_private.is_off_value is
'Is what the venue billed for a fill further from quantity times price than rounding explains? Null without a value.';

create or replace function earmark_private.value_of(quantity numeric, price numeric, value numeric)
returns numeric language sql immutable
return case
    when not earmark_private.is_off_value(quantity, price, value) then value
    else trim_scale(trunc(quantity * price, 18))
end;

create or replace function earmark_private.has_off_value(fill earmark_private.reports)
returns boolean language sql immutable as $$
    select earmark_private.is_off_value(fill.booked_quantity, fill.booked_price, fill.booked_value) is true;
$$;

create or replace function earmark_private.cash_for(side text, value numeric, fee numeric)
returns numeric language sql immutable
return case side when 'buy' then value else -value end + fee;

create or replace function earmark_private.cost_of(
    side text, quantity numeric, price numeric, fee numeric, value numeric default null
)
returns numeric language sql immutable
return earmark_private.cash_for(side, earmark_private.value_of(quantity, price, value), fee);
comment on function earmark_private.cost_of is 'What a fill adds to spent.';

create or replace function earmark_private.has_totals(o earmark_private.orders)
returns boolean language sql immutable
return coalesce(o.cancel_total, o.status_total) is not null;
comment on function earmark_private.has_totals is 'Has the venue given a total, of a cancel or a status?';

create or replace function earmark_private.missing_from(o earmark_private.orders, total numeric)
returns numeric language sql immutable
return greatest(earmark_private.snapped(o.splits, total - o.filled_quantity - coalesce(o.excused_quantity, 0), 0), 0);
comment on function earmark_private.missing_from is
'How far a total of the venue''s is above what is booked, and not given up on.';

create or replace function earmark_private.awaits_late_fills(o earmark_private.orders)
returns boolean language sql immutable
return o.state = 'cancelled' and o.cancel_total is null and not o.window_passed;
comment on function earmark_private.awaits_late_fills is
'Is this order cancelled, and can fills that nobody has counted still be on their way?';

create or replace function earmark_private.is_conditional(o earmark_private.orders)
returns boolean language sql immutable as $$
    -- Is it a stop or a child? No other order is ever held back.
    select o.stop_price is not null or o.parent_order_id is not null;
$$;

create or replace function earmark_private.has_no_shares_yet(o earmark_private.orders)
returns boolean language sql immutable as $$
    -- Its parent has yet to buy them, or its limit order has them.
    select o.waits_for = 'parent' or o.waits_for = 'price' and o.oco_with is not null;
$$;

create or replace function earmark_private.special_reservation(o earmark_private.orders)
returns numeric language plpgsql immutable as $$
begin
    -- Of an amount, or of an order that is held back. Null if the usual rule holds.
    if o.amount is not null then
        -- Nobody knows the price of a fill that is still to come, so it may cost all that is left.
        return case
            when o.live or earmark_private.awaits_late_fills(o) or earmark_private.missing_from(o, o.cancel_total) > 0
                then trim_scale(greatest(o.amount - o.spent, 0))
            else 0
        end;
    end if;
    return case
        when earmark_private.has_no_shares_yet(o) then 0
        when o.waits_for = 'oco' then trim_scale(greatest(earmark_private.unfilled(o) - o.covered_quantity, 0))
    end;
end;
$$;

create or replace function earmark_private.reservation_of_unfilled(o earmark_private.orders)
returns numeric language plpgsql immutable as $$
declare
    held numeric;
begin
    if o.amount is not null or o.waits_for is not null then
        held := earmark_private.special_reservation(o);
        if held is not null then
            return held;
        end if;
    end if;
    if o.state = 'cancelled' and not earmark_private.awaits_late_fills(o) then
        return trim_scale(earmark_private.share_of(
            o,
            earmark_private.missing_from(
                o, least(coalesce(o.cancel_total, 0), greatest(o.ordered_quantity, o.pending_quantity))
            ),
            greatest(o.price_cap, earmark_private.pending_cap(o))
        ));
    end if;

    held := greatest(
        earmark_private.share_of(o, earmark_private.unfilled(o), o.price_cap),
        case when o.side = 'buy' and not o.amended then o.budget - o.spent end
    );
    if o.pending_amend_id is not null then
        held := greatest(held, earmark_private.share_of(
            o, coalesce(o.pending_quantity, o.ordered_quantity) - o.filled_quantity,
            earmark_private.pending_cap(o)
        ));
    end if;
    return trim_scale(held);
end;
$$;

create or replace function earmark_private.reservation_of(o earmark_private.orders)
returns numeric language sql immutable as $$
    -- Cash for a buy, shares for a sale.
    select case when o.state in ('filled', 'rejected') then 0 else earmark_private.reservation_of_unfilled(o) end;
$$;

create or replace function earmark_private.derived(o earmark_private.orders)
returns earmark_private.orders language plpgsql immutable as $$
begin
    -- The order's next version: its state and reservation as its summary now implies them.
    o.version := o.version + 1;
    o.state := earmark_private.state_of(o);
    o.live := o.state not in ('filled', 'rejected', 'cancelled');
    if o.waits_for is not null and (o.heard or not o.live) then
        -- If the venue reports on it, the venue has it, as it may after a backup is restored.
        o.heard_unsent := nullif(o.heard, false);
        o.waits_for := null;
        o.covered_quantity := null;
    end if;
    if o.side = 'buy' then
        o.reserved := earmark_private.reservation_of(o);
    else
        o.reserved_quantity := earmark_private.reservation_of(o);
    end if;
    return o;
end;
$$;

create or replace function earmark_private.is_settled(o earmark_private.orders)
returns boolean language sql immutable as $$
    -- Is it finished, and does it hold nothing?
    select not o.live and o.reserved = 0 and o.reserved_quantity = 0;
$$;

create or replace function earmark_private.released_by(o earmark_private.orders)
returns numeric language sql immutable
return case
    when o.side = 'buy' and o.budget is not null
        then
            greatest(
                greatest(o.budget, earmark_private.share_of(o, o.ordered_quantity, o.price_cap)) - o.spent,
                earmark_private.share_of(o, earmark_private.unfilled(o), o.price_cap),
                o.reserved
            ) - o.reserved
    else 0
end;
comment on function earmark_private.released_by is
'The cash of its budget that a buy has neither spent nor still holds.';

create or replace function earmark_private.is_beyond_limit(o earmark_private.orders, price numeric, at timestamptz)
returns boolean language sql immutable as $$
    select coalesce(
        case o.side
            when 'buy' then earmark_private.in_order_price(o, price, at) > o.loosest_limit
            else earmark_private.in_order_price(o, price, at) < o.loosest_limit
        end,
        false
    );
$$;

create or replace function earmark_private.is_overspent(o earmark_private.orders)
returns boolean language sql immutable as $$
    -- Has an order by amount cost more than that? A venue that bills whole cents may round up by one.
    select (o.spent > o.amount + 0.01) is true;
$$;

create or replace function earmark_private.contradiction_in(o earmark_private.orders)
returns text language sql immutable as $$
    -- How what is applied disagrees with the other facts, in words, or null. Where the cancel has a total, times do
    -- not matter: clocks disagree, totals do not.
    select case
        when o.heard_unsent
            then 'The venue reports on an order that Earmark was holding back, and now will never send. '
                || 'If the venue does not have it, close the order and place it again.'
        when o.booked_beyond_limit then 'A booked fill''s price is worse than any limit that the order had.'
        when o.booked_off_value
            then 'A booked fill''s value is too far from its quantity times its price, and is not used.'
        when earmark_private.is_overfilled_by_split(o)
            then 'More is booked than was ordered, now that a split has been recorded or voided.'
        when o.booked_after_cancel and o.cancel_total is null
            then 'A booked fill was executed after the cancel took effect.'
        when earmark_private.snapped(o.splits, o.filled_quantity, o.cancel_ceiling) > o.cancel_ceiling
            and o.filled_quantity > coalesce(o.accepted_quantity, 0)
            then 'More is booked than the total in the venue''s confirmation of the cancel.'
    end;
$$;

create or replace function earmark_private.needs_review(o earmark_private.orders)
returns boolean language sql immutable as $$
    select o.held_count > 0 or o.missing_since is not null or earmark_private.contradiction_in(o) is not null;
$$;

create or replace function earmark_private.late_fills_since(o earmark_private.orders)
returns timestamptz language sql immutable as $$
    -- A cancel cannot have taken effect after we heard of it, whatever the venue's clock says.
    select least(o.cancelled_at, o.cancel_received_at);
$$;

create or replace function earmark_private.window_start(o earmark_private.orders)
returns timestamptz language sql immutable as $$
    -- The time from which the order waits out the late-fill window: to release, or to miss its fills.
    select least(
        case when earmark_private.awaits_late_fills(o) then earmark_private.late_fills_since(o) end,
        case when not o.missing_overdue then o.missing_since end
    );
$$;

create or replace function earmark_private.ends_at(o earmark_private.orders)
returns timestamptz language sql immutable as $$
    select least(o.expires_at, o.day_ends_at);
$$;

create or replace function earmark_private.is_binding(cancel_reason text)
returns boolean language sql immutable as $$
    -- A cancel for this reason is asked for until the order ends, however often the venue refuses.
    select coalesce(cancel_reason in ('oco', 'corporate_action'), false);
$$;

create or replace function earmark_private.cancel_deadline(o earmark_private.orders)
returns timestamptz language sql immutable as $$
    select case when o.live and not o.cancel_pending then o.cancel_due_at end;
$$;

create or replace function earmark_private.deadline_of(o earmark_private.orders, kind text)
returns timestamptz language sql immutable as $$
    select case kind when 'cancel' then earmark_private.cancel_deadline(o) else earmark_private.window_start(o) end;
$$;

create or replace function earmark_private.reason_of(o earmark_private.orders)
returns text language sql immutable
return case
    when o.state in ('cancelled', 'cancel_requested') and o.cancel_pending then coalesce(o.cancel_reason, o.end_reason)
    when o.state in ('cancelled', 'rejected') then o.end_reason
end;

-- The views call these.
grant execute on function
earmark_private.quantity_of, earmark_private.unfilled, earmark_private.share_of,
earmark_private.missing_from, earmark_private.awaits_late_fills, earmark_private.released_by,
earmark_private.reason_of, earmark_private.is_off_value, earmark_private.value_of,
earmark_private.cap_at_stop, earmark_private.pending_cap, earmark_private.cash_for
to earmark_reader;
