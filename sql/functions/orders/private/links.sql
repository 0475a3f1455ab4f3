-- Linked orders. A *leader* is a buy that has children, or a limit sale that has a stop. Its *followers* are moved in
-- the same call as the leader, so nothing else can take the shares in between.

create or replace function earmark_private.followers_of(leader earmark_private.orders)
returns setof earmark_private.orders language sql stable as $$
    -- A buy's followers include its children's stops. Planner: the OFFSET keeps each look-up a probe of the index.
    select follower.*
    from earmark_private.followers as f
    cross join lateral (
        select * from earmark_private.orders as o where o.account_id = f.account_id and o.order_id = f.order_id
        offset 0
    ) as follower
    where f.account_id = leader.account_id and f.leader_id = leader.order_id;
$$;

create or replace function earmark_private.ended_at(context earmark_private.config, o earmark_private.orders)
returns timestamptz language plpgsql stable as $$
begin
    -- When a finished order ended at its venue, however late we heard of it.
    return least(context.clock, greatest(o.cancelled_at, (
        select max(r.venue_time + interval '0')  -- Planner: the sum keeps it off the index of times.
        from earmark_private.reports_of(o.account_id, o.order_id, 'fill', 'amended') as r
        where r.status = 'applied'
    )));
end;
$$;

create or replace function earmark_private.in_shares_of(
    o earmark_private.orders, other earmark_private.orders, quantity numeric
)
returns numeric language sql immutable as $$
    -- One of `other`'s own figures, converted by the splits between the two orders' placing.
    select earmark_private.in_order_shares(
        o, earmark_private.scaled(quantity, other.splits, true, o.placed_at), other.placed_at
    );
$$;

create or replace function earmark_private.shares_left_for(child earmark_private.orders, parent earmark_private.orders)
returns numeric language sql stable as $$
    -- What the parent bought, less its fees in kind and what its followers have sold or hold, in the child's shares.
    select earmark_private.in_shares_of(child, parent, parent.filled_quantity - (
        select coalesce(sum(earmark_private.in_order_shares(parent, r.booked_fee_quantity, r.venue_time)), 0)
        from earmark_private.reports as r
        where parent.fee_quantity is not null and r.account_id = parent.account_id
            and r.order_id = parent.order_id and r.kind = 'fill'
    )) - coalesce(sum(earmark_private.in_shares_of(child, f, f.filled_quantity + f.reserved_quantity)), 0)
    from earmark_private.followers_of(parent) as f;
$$;

create or replace function earmark_private.as_far_as_held(
    context earmark_private.config, o earmark_private.orders, wanted numeric
)
returns numeric language plpgsql stable as $$
declare
    course earmark_private.course := earmark_private.course_of(o.symbol, o.placed_at, context.clock);
    holding earmark_private.positions := earmark_private.load_position(o.account_id, course.symbol);
    room numeric := holding.quantity - holding.reserved_quantity
        + earmark_private.scaled(o.reserved_quantity, course.splits, true);
begin
    -- How many of the `wanted` shares are free, or this sale's already. A next_price venue whose closes come late sends
    -- it as of a time before an action, and the position is in today's shares and symbol. A delisting sold them all.
    return case
        when course.delisted or earmark_private.scaled(wanted, course.splits, true) <= room then wanted
        else earmark_private.scaled(room, course.splits, false)
    end;
end;
$$;

create or replace function earmark_private.release_child(
    context earmark_private.config, parent earmark_private.orders, child earmark_private.orders, ended_at timestamptz
)
returns void language plpgsql as $$
declare
    room numeric := earmark_private.as_far_as_held(context, child, earmark_private.shares_left_for(child, parent));
    reason text := coalesce(
        earmark_private.why_too_late(context, child, ended_at), case when room <= 0 then 'parent_unfilled' end
    );
    after earmark_private.orders;
begin
    if reason is not null then
        perform earmark_private.withdraw_order(context, child, reason, ended_at);
        return;
    elsif child.pending_quantity > earmark_private.as_far_as_held(context, child, child.pending_quantity) then
        child := earmark_private.drop_amendment(context, child);
    end if;
    after := earmark_private.with_quantity(child, least(child.ordered_quantity, room));
    after.prices_after := greatest(child.prices_after, child.placed_at, ended_at);
    after := earmark_private.waiting_for_next(
        context, after, earmark_private.wait_for_stop(after, (earmark_private.lock_account(child.account_id)).venue)
    );
    perform earmark_private.take_step(context, child, after, earmark_private.cause_with_terms(
        case when after.waits_for is null then 'sent' else 'armed' end, after, ended_at
    ));
end;
$$;

create or replace function earmark_private.may_sell_more(sale earmark_private.orders)
returns boolean language plpgsql stable as $$
begin
    -- Or may it prove to have sold more than is booked? Then an incident is open, or soon will be.
    return not earmark_private.is_settled(sale) or sale.missing_since is not null or sale.held_count > 0 and exists (
        select from earmark_private.held_for(sale.account_id, sale.order_id) as h where h.kind in ('fill', 'correction')
    );
end;
$$;

create or replace function earmark_private.take_over(
    context earmark_private.config, sale earmark_private.orders, stop earmark_private.orders
)
returns void language plpgsql as $$
declare
    unsold numeric := earmark_private.as_far_as_held(context, stop, earmark_private.unfilled(sale));
    reason text := coalesce(
        earmark_private.why_too_late(context, stop, stop.triggered_at), case when unsold <= 0 then 'oco' end
    );
    after earmark_private.orders;
begin
    -- A triggered stop goes out for what its limit sale has left, as far as the account still has that.
    if reason is not null then
        perform earmark_private.withdraw_order(context, stop, reason, earmark_private.ended_at(context, sale));
    else
        after := earmark_private.waiting_for_next(context, earmark_private.with_quantity(stop, unsold), null);
        perform earmark_private.take_step(context, stop, after, earmark_private.cause_with_terms('sent', after, null));
    end if;
end;
$$;

create or replace function earmark_private.follow_sale(
    context earmark_private.config, sale earmark_private.orders, stop earmark_private.orders
)
returns void language plpgsql as $$
declare
    -- A live sale has nothing left only while an increase is pending, and a stop for nothing would count as filled.
    unsold numeric := nullif(earmark_private.unfilled(sale), 0);
    after earmark_private.orders := earmark_private.with_quantity(stop, coalesce(unsold, stop.ordered_quantity));
begin
    if stop.waits_for = 'oco' and (sale.state = 'filled' or not earmark_private.may_sell_more(sale)) then
        perform earmark_private.take_over(context, sale, stop);
        return;
    elsif stop.waits_for = 'oco' then
        after.covered_quantity := case when unsold is null then stop.ordered_quantity else sale.reserved_quantity end;
    elsif not sale.live then
        perform earmark_private.withdraw_order(context, stop, 'oco', earmark_private.ended_at(context, sale));
        return;
    elsif stop.waits_for = 'parent' and sale.waits_for is null then
        after.waits_for := 'price';
        after.prices_after := greatest(stop.prices_after, stop.placed_at, sale.prices_after);
    end if;
    if after is distinct from stop then
        perform earmark_private.take_step(context, stop, after, earmark_private.cause_with_terms(
            case when after.waits_for = stop.waits_for then 'resized' else 'armed' end, after, null
        ));
    end if;
end;
$$;

create or replace function earmark_private.lead(context earmark_private.config, leader earmark_private.orders)
returns void language plpgsql as $$
declare
    follower earmark_private.orders;
begin
    if leader.side = 'sell' then
        for follower in select * from earmark_private.followers_of(leader) as f where f.waits_for is not null loop
            if not leader.live then
                follower := earmark_private.with_prices_tried(context, follower);
            end if;
            if follower.waits_for is not null then
                perform earmark_private.follow_sale(context, leader, follower);
            end if;
        end loop;
    elsif earmark_private.is_settled(leader) then
        for follower in
            select * from earmark_private.followers_of(leader) as f
            where f.waits_for = 'parent' and f.oco_with is null
            order by f.ordinal
        loop
            perform earmark_private.release_child(context, leader, follower, earmark_private.ended_at(context, leader));
        end loop;
    end if;
end;
$$;

create or replace function earmark_private.move_linked_orders(
    context earmark_private.config, before earmark_private.orders, after earmark_private.orders
)
returns earmark_private.orders language plpgsql as $$
declare
    -- It was triggered, or it turns out that the venue has it.
    needs_the_shares boolean := after.oco_with is not null and before.waits_for in ('parent', 'price')
        and (after.waits_for = 'oco' or after.heard and after.state not in ('cancelled', 'rejected'));
begin
    -- After a step of `after`, which is returned as this leaves it.
    if after.has_followers then
        perform earmark_private.lead(context, after);
    elsif needs_the_shares then
        perform earmark_private.ask_to_cancel(context, after.account_id, after.oco_with, 'oco', after.triggered_at);
    elsif after.version = 1 and after.waits_for = 'parent' and after.oco_with is null then
        perform earmark_private.lead(context, earmark_private.load_order(after.account_id, after.parent_order_id));
    else
        return after;
    end if;
    return earmark_private.load_order(after.account_id, after.order_id);
end;
$$;
