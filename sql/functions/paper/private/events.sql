-- What happens next to an order on a next_price venue. It follows from the order's row and the prices, each with its
-- own time, so it is the same whenever the venue comes to look.

create or replace function earmark_paper.event_rank(kind text)
returns integer language sql immutable as $$
    -- The order of events at one instant. Whoever asks at the time of a price may know it, so the price goes first.
    select array_position(array['fill', 'trigger', 'amend', 'cancel', 'corporate_action', 'expired'], kind);
$$;

create or replace function earmark_paper.amended_at(o earmark_private.orders)
returns timestamptz language plpgsql stable as $$
begin
    if not o.amended then
        return null;
    end if;
    return (
        select max(r.venue_time) from earmark_private.reports as r
        where r.account_id = o.account_id and r.order_id = o.order_id and r.kind = 'amended' and r.status = 'applied'
    );
end;
$$;

create or replace function earmark_paper.next_event(
    context earmark_private.config, w earmark_paper.watches, o earmark_private.orders
)
returns earmark_paper.event language plpgsql stable as $$
declare
    action_ends_at timestamptz := earmark_paper.action_ends_at(context, o);
    reached earmark_paper.event;
    event earmark_paper.event;
begin
    -- It may be ahead of the clock, or behind a close that is missing. Nulls if there is none.
    if w.reach is not null then
        reached := earmark_paper.first_price(w, least(context.clock, action_ends_at - interval '1 microsecond'));
    end if;
    select e.at, e.kind, e.price into event.at, event.kind, event.price
    from (
        values
        (reached.at, case when o.waits_for is null then 'fill' else 'trigger' end, reached.price),
        (
            -- A halt keeps an amendment in the outbox.
            case when o.pending_amend_id is not null and not earmark_private.is_unsent(o, 'amend')
                then greatest(o.amend_asked_at, w.halted_until)
            end,
            'amend', null
        ),
        (case when o.cancel_pending then o.cancel_asked_at end, 'cancel', null),
        (action_ends_at, 'corporate_action', null),
        (least(o.day_ends_at, o.expires_at), 'expired', null)
    ) as e (at, kind, price)
    where e.at is not null
    order by e.at, earmark_paper.event_rank(e.kind)
    limit 1;
    return event;
end;
$$;

create or replace function earmark_paper.close_to_wait_for(
    context earmark_private.config, w earmark_paper.watches, o earmark_private.orders
)
returns timestamptz language plpgsql stable as $$
declare
    after timestamptz := w.tried_through;
begin
    -- The first missing close that could change what happens to the order: for a child, by filling its parent.
    if o.waits_for = 'parent' then
        after := least(after, (
            select p.tried_through from earmark_paper.watches as p
            where p.account_id = o.account_id and p.order_id = o.parent_order_id
        ));
    end if;
    return earmark_paper.missing_close(o.symbol, after, context.clock);
end;
$$;

create or replace function earmark_paper.is_behind(event earmark_paper.event, missing_close timestamptz)
returns boolean language sql immutable as $$
    select (event.at > missing_close or event.at = missing_close and event.price is null) is true;
$$;

create or replace function earmark_paper.end_watched(
    context earmark_private.config, o earmark_private.orders, at timestamptz, reason text
)
returns void language plpgsql as $$
begin
    -- With no reason, this grants the cancel that was asked for.
    if o.waits_for is null then
        perform earmark.report_cancelled(o.account_id, o.order_id, at, o.filled_quantity, reason);
        return;
    elsif reason is not null then
        perform earmark_private.ask_to_cancel(context, o.account_id, o.order_id, reason, caused_at => at);
    end if;
    perform earmark_private.answer_held_back(context, o.account_id, o.order_id, 'cancel');
end;
$$;

create or replace function earmark_paper.fill_watched(
    context earmark_private.config, o earmark_private.orders, event earmark_paper.event
)
returns void language plpgsql as $$
declare
    fee_rate numeric := (earmark_paper.current_conditions()).fee_rate;
    report_id text := 'paper-' || o.version;  -- so it is not the id of a fill that was busted
    quantity numeric := earmark_private.unfilled(o);
    obstacle text;
begin
    if o.amount is not null then
        quantity := earmark_paper.quantity_for(
            o.amount - o.spent, event.price, fee_rate, (earmark_private.instrument_of(o.symbol)).lot_size
        );
    end if;
    obstacle := case
        when o.limit_price is null and event.price > o.price_cap then 'above_cap'
        when earmark_paper.reach(o.side, event.price) > earmark_paper.reach(o.side, o.limit_price)
            then 'not_filled_at_once'
        when quantity = 0 and o.amount is not null then 'off_lot'
    end;
    if obstacle is not null then
        perform earmark_paper.end_watched(context, o, event.at, obstacle);
        return;
    elsif o.amount is not null then
        perform earmark.report_amended(o.account_id, o.order_id, report_id, event.at, o.filled_quantity + quantity);
    end if;

    -- An amendment that was asked for after this price is too late, and must not keep the order live.
    if o.pending_amend_id is not null then
        perform earmark.report_amend_rejected(o.account_id, o.order_id, o.pending_amend_id, 'not_open');
    end if;
    if quantity > 0 then
        perform earmark.report_fill(
            o.account_id, o.order_id, report_id, quantity, event.price, event.at,
            earmark_paper.fee_for(quantity, event.price, fee_rate)
        );
    end if;
end;
$$;

create or replace function earmark_paper.amend_watched(
    context earmark_private.config, o earmark_private.orders, at timestamptz
)
returns void language plpgsql as $$
begin
    if o.waits_for is not null then
        perform earmark_private.answer_held_back(context, o.account_id, o.order_id, 'amend');
        return;
    end if;
    -- The latest amendment wins, so on a frozen clock two must not share a time.
    perform earmark.report_amended(
        o.account_id, o.order_id, o.pending_amend_id,
        greatest(at, earmark_paper.amended_at(o) + interval '1 microsecond'),
        greatest(coalesce(o.pending_quantity, o.ordered_quantity), o.filled_quantity),
        coalesce(o.pending_limit, o.limit_price)
    );
end;
$$;

create or replace function earmark_paper.carry_out(
    context earmark_private.config, o earmark_private.orders, event earmark_paper.event
)
returns void language plpgsql as $$
begin
    case event.kind
    when 'fill' then
        perform earmark_paper.fill_watched(context, o, event);
    when 'trigger' then
        if not earmark_private.trigger_stop(context, o.account_id, o.order_id, event.at, event.price) then
            update earmark_paper.watches as w set tried_through = event.at
            where w.account_id = o.account_id and w.order_id = o.order_id;
            return;
        end if;
    when 'amend' then
        perform earmark_paper.amend_watched(context, o, event.at);
    else
        perform earmark_paper.end_watched(context, o, event.at, nullif(event.kind, 'cancel'));
    end case;

    if (earmark_private.load_order(o.account_id, o.order_id)).version = o.version then
        raise exception 'the % of order % at % changed nothing',
            event.kind, earmark_private.quoted(o.order_id), earmark_private.iso(event.at)
            using errcode = 'MK007', hint = 'Was it reported on by hand? earmark.close_order ends it.';
    end if;
end;
$$;
