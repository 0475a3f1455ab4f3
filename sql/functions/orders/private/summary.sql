-- How facts enter an order's summary. Each merge gives the same result in any order.

create or replace function earmark_private.amendment_answered_by(report earmark_private.reports)
returns text language sql immutable as $$
    select case when report.kind in ('amended', 'amend_rejected') then report.report_id end;
$$;

create or replace function earmark_private.with_amendments(
    o earmark_private.orders, amend_id text, also earmark_private.reports default null
)
returns earmark_private.orders language plpgsql stable as $$
#variable_conflict use_variable
declare
    since timestamptz := case when amend_id is null then '-infinity' else least(also.venue_time, (
        select min(r.venue_time + interval '0')  -- Planner: the sum keeps it off the index of times.
        from earmark_private.reports as r
        where r.account_id = o.account_id and r.order_id = o.order_id and r.kind = 'amended'
            and r.report_id = amend_id collate "C" and r.status = 'applied'
    )) end;
    terms record;
begin
    -- Lays this amendment's confirmation over the terms in force, and then the later ones. So for each term the latest
    -- wins, then the greater id. Where the venue names no term, ours counts. A null amend_id lays over all of them.
    -- `also` is a confirmation to reckon with as if it were applied.
    if since is null then
        return o;
    end if;
    for terms in
        select
            c.venue_order_id, a.ref, coalesce(c.quantity, a.quantity) as quantity,
            coalesce(c.price, a.limit_price) as price, a.stop_price
        from (
            (
                select r.report_id, r.venue_time, r.quantity, r.price, r.venue_order_id
                from earmark_private.reports as r
                where r.account_id = o.account_id and r.order_id = o.order_id and r.kind = 'amended'
                    and r.status = 'applied' and r.venue_time >= since and not exists (
                        select from earmark_private.same_id_as(r) as first
                        where first.status = 'applied' and (first.venue_time < since) is true
                        offset 0
                    )
                order by r.venue_time
            )
            union all
            select also.report_id, also.venue_time, also.quantity, also.price, also.venue_order_id
            where also.kind is not null
        ) as c
        left join lateral (
            select * from earmark_private.amendments as m
            where m.account_id = o.account_id and m.order_id = o.order_id and m.amend_id = c.report_id
            offset 0
        ) as a on true
        order by min(c.venue_time) over (partition by c.report_id), c.report_id
    loop
        o.amended := true;
        o.ordered_quantity := coalesce(terms.quantity, o.ordered_quantity);
        o.limit_price := coalesce(terms.price, o.limit_price);
        o.stop_price := coalesce(terms.stop_price, o.stop_price);
        o.amended_ref := coalesce(terms.ref, o.amended_ref);
        o.venue_order_id := coalesce(terms.venue_order_id, o.venue_order_id);
        if o.placed_limit is not null then
            o.loosest_limit := case o.side
                when 'buy' then greatest(o.loosest_limit, terms.price) else least(o.loosest_limit, terms.price)
            end;
        end if;
    end loop;
    if o.side = 'buy' then
        o.price_cap := coalesce(o.limit_price, earmark_private.cap_at_stop(o, o.stop_price), o.price_cap);
    end if;
    if o.placed_limit is null and o.limit_price is not null and not earmark_private.is_binding(o.cancel_reason) then
        -- No longer a market order, so it has no deadline.
        o.cancel_due_at := earmark_private.first_cancel_due_at(null, o, null);
    end if;
    return o;
end;
$$;

create or replace function earmark_private.without_pending_amendment(o earmark_private.orders)
returns earmark_private.orders language plpgsql immutable as $$
begin
    o.pending_amend_id := null;
    o.pending_quantity := null;
    o.pending_limit := null;
    o.pending_stop := null;
    o.amend_asked_at := null;
    o.amend_overtaken := null;
    return o;
end;
$$;

create or replace function earmark_private.with_pending_amendment(o earmark_private.orders)
returns earmark_private.orders language plpgsql stable as $$
declare
    confirmed boolean;
begin
    -- Any answer ends the wait, even one that is held: asking again would only bring the same answer.
    select bool_or(r.kind = 'amended') into confirmed
    from earmark_private.reports_of(o.account_id, o.order_id, 'amended', 'amend_rejected') as r
    where r.report_id = o.pending_amend_id and not r.unmatched;
    if confirmed is null then
        return o;
    end if;
    -- A cancel that has left named the order as it was before the amendment, and the venue may refuse it for that.
    -- It is made again as a new request, which no refusal of the old one answers.
    if confirmed and o.amend_overtaken and not earmark_private.is_unsent(o, 'cancel') then
        o.cancel_requests := o.cancel_requests + 1;
        o.cancel_pending := true;
    end if;
    return earmark_private.without_pending_amendment(o);
end;
$$;

create or replace function earmark_private.with_fills_reviewed(o earmark_private.orders)
returns earmark_private.orders language plpgsql stable as $$
begin
    -- Looks at every booked fill again, after a fact that can change what is wrong with one. A new fill does not.
    if o.splits is not null then
        o := earmark_private.recounted(o);
    end if;
    select
        coalesce(bool_or(f.venue_time > o.cancelled_at and not f.time_accepted), false),
        coalesce(
            bool_or(earmark_private.is_beyond_limit(o, f.booked_price, f.venue_time) and not f.price_accepted), false
        ),
        nullif(bool_or(earmark_private.has_off_value(f) and not f.price_accepted), false)
    into o.booked_after_cancel, o.booked_beyond_limit, o.booked_off_value
    from earmark_private.reports as f
    where f.account_id = o.account_id and f.order_id = o.order_id and f.kind = 'fill' and f.booked_quantity > 0;
    if earmark_private.is_overspent(o) then
        -- Every fill has its part in that, a busted one by its fee.
        o.booked_beyond_limit := exists (
            select from earmark_private.reports as f
            where f.account_id = o.account_id and f.order_id = o.order_id and f.kind = 'fill'
                and f.booked_quantity is not null and not f.price_accepted
        );
    end if;
    return o;
end;
$$;

create or replace function earmark_private.with_booking(o earmark_private.orders, booking earmark_private.booking)
returns earmark_private.orders language plpgsql stable as $$
declare
    fill earmark_private.reports := booking.fill;
    value numeric := earmark_private.cut(booking.quantity * booking.price);
begin
    -- Puts a fill's new figures in the place of those that were booked for it, if any.
    if fill.booked_quantity is not null then
        o.notional := o.notional - earmark_private.value_of(fill.booked_quantity, fill.booked_price, fill.booked_value);
        o.spent := o.spent - earmark_private.cost_of(
            o.side, fill.booked_quantity, fill.booked_price, fill.booked_fee, fill.booked_value
        );
        o.fee_quantity := nullif(o.fee_quantity - coalesce(fill.booked_fee_quantity, 0), 0);
    end if;
    if coalesce(booking.value, booking.fee_quantity) is not null then
        value := earmark_private.value_of(booking.quantity, booking.price, booking.value);
        o.fee_quantity := nullif(coalesce(o.fee_quantity, 0) + coalesce(booking.fee_quantity, 0), 0);
        if earmark_private.is_off_value(booking.quantity, booking.price, booking.value) then
            o.booked_off_value := true;
        end if;
    end if;
    o.filled_quantity := earmark_private.filled_with(o, booking);
    o.notional := o.notional + value;
    o.spent := o.spent + earmark_private.cash_for(o.side, value, booking.fee);
    o.heard := true;
    if fill.venue_time > o.cancelled_at then
        o.booked_after_cancel := o.booked_after_cancel or booking.quantity > 0;
    end if;
    if o.amount is not null or earmark_private.is_beyond_limit(o, booking.price, fill.venue_time) then
        -- An order by amount has no limit but its amount.
        o.booked_beyond_limit := case
            when o.amount is null then o.booked_beyond_limit or booking.quantity > 0
            else earmark_private.is_overspent(o)
        end;
    end if;
    return o;
end;
$$;

create or replace function earmark_private.with_correction(o earmark_private.orders, quantity_added numeric)
returns earmark_private.orders language plpgsql immutable as $$
begin
    o.corrected := true;
    -- What an operator accepted, and the venue has taken back, excuses no later fill.
    if o.accepted_quantity > o.filled_quantity then
        o.accepted_quantity := o.filled_quantity;
    end if;
    -- All totals move along. restate_totals moves back those that were given after the correction.
    if earmark_private.has_totals(o) then
        o.totals_moved_by := coalesce(o.totals_moved_by, 0) + quantity_added;
        o.status_total := o.status_total + quantity_added;
    end if;
    return o;
end;
$$;

create or replace function earmark_private.with_report(
    context earmark_private.config, o earmark_private.orders, report earmark_private.reports
)
returns earmark_private.orders language plpgsql stable as $$
begin
    -- Any applied report but a fill or a correction. An amendment's terms come later, from with_amendments.
    if report.kind = 'accepted' then
        o.venue_order_id := coalesce(o.venue_order_id, report.venue_order_id);
    elsif report.kind = 'cancelled' then
        o.cancelled_at := least(o.cancelled_at, report.venue_time);
        o.cancel_received_at := least(o.cancel_received_at, coalesce(report.received_at, context.clock));
        o.end_reason := coalesce(o.end_reason, report.reason);
    elsif report.kind = 'rejected' then
        o.end_reason := case when o.rejected then o.end_reason else report.reason end;
        o.rejected := true;
    elsif report.kind = 'cancel_rejected' and report.report_id = o.cancel_requests::text then
        o.cancel_pending := false;
        if earmark_private.is_binding(o.cancel_reason) then
            o.cancel_due_at := context.clock;
        end if;
        o.cancel_due_at := case when o.cancel_due_at is not null then greatest(
            o.cancel_due_at, context.clock + earmark_private.backoff(o.cancel_requests, o.account_id || o.order_id)
        ) end;
    end if;

    if report.booked_quantity is not null then
        o := earmark_private.with_total(o, report);
    end if;
    if o.filled_quantity > 0 and report.kind = 'cancelled' then
        o := earmark_private.with_fills_reviewed(o);
    end if;
    return o;
end;
$$;
