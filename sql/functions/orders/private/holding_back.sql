-- The steps of an order that Earmark holds back. No venue knows of it yet, so its terms can simply be changed, and it
-- ends without anybody's word. The account is locked throughout.

create or replace function earmark_private.take_step(
    context earmark_private.config, before earmark_private.orders, after earmark_private.orders,
    cause earmark_private.cause
)
returns earmark_private.orders language plpgsql as $$
begin
    -- After a restore, a child's fill may be held until the child has its quantity.
    after := earmark_private.save(context, earmark_private.new_decision(after, cause), before);
    if after.held_count = 0 then
        return after;
    end if;
    perform earmark_private.review_order(context, before, after);
    return earmark_private.load_order(after.account_id, after.order_id);
end;
$$;

create or replace function earmark_private.with_quantity(o earmark_private.orders, quantity numeric)
returns earmark_private.orders language plpgsql immutable as $$
begin
    o.placed_quantity := trim_scale(quantity);
    o.ordered_quantity := o.placed_quantity;
    o.budget := earmark_private.budget_of(o);
    return o;
end;
$$;

create or replace function earmark_private.with_amendment_made(o earmark_private.orders, at timestamptz)
returns earmark_private.orders language plpgsql immutable as $$
begin
    -- The pending terms become those with which it will be sent.
    if o.side = 'buy' then
        o.price_cap := earmark_private.pending_cap(o);
        o.market_cap := case when coalesce(o.pending_limit, o.limit_price) is null then o.price_cap end;
    end if;
    o.limit_price := coalesce(o.pending_limit, o.limit_price);
    o.placed_limit := o.limit_price;
    o.loosest_limit := o.limit_price;
    o.stop_price := coalesce(o.pending_stop, o.stop_price);
    o.placed_stop := o.stop_price;
    o.prices_after := greatest(o.prices_after, at);
    return earmark_private.without_pending_amendment(
        earmark_private.with_quantity(o, coalesce(o.pending_quantity, o.ordered_quantity))
    );
end;
$$;

create or replace function earmark_private.cause_with_terms(event text, o earmark_private.orders, at timestamptz)
returns earmark_private.cause language sql immutable as $$
    select earmark_private.new_cause(event, at, o.ordered_quantity, o.limit_price, stop_price => o.stop_price);
$$;

create or replace function earmark_private.drop_amendment(context earmark_private.config, o earmark_private.orders)
returns earmark_private.orders language sql as $$
    -- Only at a next_price venue can a held-back order's amendment be pending, and be overtaken by an earlier event.
    select earmark_private.take_step(
        context, o, earmark_private.without_pending_amendment(o),
        earmark_private.new_cause('amend_dropped', detail => o.pending_amend_id)
    );
$$;

create or replace function earmark_private.withdraw_order(
    context earmark_private.config, before earmark_private.orders, reason text, caused_at timestamptz
)
returns void language plpgsql as $$
declare
    asked earmark_private.orders := earmark_private.with_cancel_asked(context, before, reason, caused_at);
begin
    -- Ends it now, even at a next_price venue, which has tried the prices from before the cause.
    asked.cancel_reason := reason;
    perform earmark_private.save(context, earmark_private.decide_never_sent(context, asked, earmark_private.new_cause(
        case when before.cancel_pending then 'cancelled_here' else 'withdrawn' end, asked.cancel_asked_at,
        detail => reason
    )), before);
end;
$$;

create or replace function earmark_private.why_too_late(
    context earmark_private.config, o earmark_private.orders, at timestamptz
)
returns text language plpgsql stable as $$
declare
    counted_since timestamptz := least(o.placed_at, (earmark_private.load_order(o.account_id, o.oco_with)).placed_at);
begin
    -- The reason why something that happened at `at` can no longer send it, or null. Only a next_price venue can trade
    -- as of then, and there a price at an order's last instant still counts.
    at := case when o.next_price then at else context.clock end;
    return case
        when context.actions_version > 0 and earmark_private.ended_by_action_at(o.symbol, counted_since) <= at
            then 'corporate_action'
        when earmark_private.ends_at(o) < at or earmark_private.ends_at(o) = at and o.next_price is null then 'expired'
    end;
end;
$$;

create or replace function earmark_private.waiting_for_next(
    context earmark_private.config, o earmark_private.orders, waits_for text
)
returns earmark_private.orders language plpgsql stable as $$
begin
    -- With nothing more to wait for it is sent, and a market order's deadline starts.
    o.waits_for := waits_for;
    o.covered_quantity := case when waits_for = 'oco' then o.ordered_quantity end;
    o.deadline_after := context.market_order_deadline;
    o.cancel_due_at := earmark_private.first_cancel_due_at(context, o, context.clock);
    return o;
end;
$$;

create or replace function earmark_private.trigger_stop(
    context earmark_private.config, account_id text, order_id text, as_of timestamptz, price numeric
)
returns boolean language plpgsql as $$
declare
    before earmark_private.orders := earmark_private.load_current_order(context, account_id, order_id);
    after earmark_private.orders;
    is_reached boolean
        := case before.side when 'buy' then price >= before.stop_price else price <= before.stop_price end;
    is_in_time boolean := as_of > coalesce(before.prices_after, before.placed_at)
        and earmark_private.why_too_late(context, before, as_of) is null
        and (before.cancel_pending and before.cancel_asked_at < as_of) is not true;
begin
    -- False if this price does not trigger this order. The caller knows that it is dated in a session.
    if (before.waits_for = 'price' and is_reached and is_in_time) is not true then
        return false;
    elsif before.pending_stop is not null then
        before := earmark_private.drop_amendment(context, before);
    end if;
    after := before;
    after.triggered_at := as_of;
    after.prices_after := as_of - interval '1 microsecond';  -- This price counts for the order that it becomes.
    perform earmark_private.take_step(
        context, before,
        earmark_private.waiting_for_next(context, after, case when after.oco_with is not null then 'oco' end),
        earmark_private.new_cause('triggered', as_of, price => price, stop_price => after.stop_price)
    );
    return true;
end;
$$;

create or replace function earmark_private.with_prices_tried(context earmark_private.config, o earmark_private.orders)
returns earmark_private.orders language plpgsql as $$
begin
    -- Before a resting stop is changed or ended: a price that has reached it counts, whether or not a sweep has run.
    -- A next_price venue puts prices and requests in order itself.
    if o.waits_for = 'price' and o.next_price is null then
        perform earmark_paper.catch_up_stop(context, o.account_id, o.order_id);
        return earmark_private.load_order(o.account_id, o.order_id);
    end if;
    return o;
end;
$$;

create or replace function earmark_private.answer_held_back(
    context earmark_private.config, account_id text, order_id text, kind text
)
returns void language plpgsql as $$
declare
    before earmark_private.orders := earmark_private.load_current_order(context, account_id, order_id);
    after earmark_private.orders;
begin
    -- A next_price venue has tried the prices from before this order's pending 'amend' or 'cancel'.
    if before.waits_for is null or earmark_private.open_request(before, kind) is null then
        return;
    elsif kind = 'cancel' then
        perform earmark_private.withdraw_order(context, before, before.cancel_reason, before.cancel_asked_at);
    else
        after := earmark_private.with_amendment_made(before, before.amend_asked_at);
        perform earmark_private.take_step(
            context, before, after, earmark_private.cause_with_terms('amended_here', after, before.amend_asked_at)
        );
    end if;
end;
$$;
