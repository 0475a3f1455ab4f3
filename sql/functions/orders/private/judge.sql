-- Deciding on a report that is no repeat: apply it, or hold it.

create or replace function earmark_private.decide_booking(
    before earmark_private.orders, report earmark_private.reports, booking earmark_private.booking
)
returns earmark_private.decision language plpgsql stable as $$
declare
    after earmark_private.orders := earmark_private.with_booking(before, booking);
    fill earmark_private.reports := booking.fill;
    is_correction boolean := fill.booked_quantity is not null;
    -- A fill that arrives busted marks its time too: revived, it must not pass for a new trade with this step's cash.
    cause earmark_private.cause := earmark_private.new_cause(
        'fill', fill.venue_time, booking.quantity, booking.price, fill.report_id, traded_at => fill.venue_time,
        trades => (booking.quantity > 0)::integer
    );
    correction earmark_private.reports;
    corrections earmark_private.reports[];
    corrected_at timestamptz;
begin
    if booking.corrections is not null then
        corrected_at := 'infinity';
        foreach correction in array booking.corrections loop
            continue when correction.status = 'applied';
            after.held_count := after.held_count - (correction.status is not distinct from 'held')::integer;
            correction.corrected_fill_id := fill.report_id;
            corrections := corrections || earmark_private.marked(correction, 'applied');
            corrected_at := least(corrected_at, correction.venue_time);
        end loop;
        after := earmark_private.with_correction(after, earmark_private.in_order_shares(
            after, booking.quantity - coalesce(fill.booked_quantity, fill.quantity), fill.venue_time
        ));
    end if;
    if is_correction then
        cause.event := 'correction';
        cause.venue_time := report.venue_time;
        cause.trades := cause.trades - (fill.booked_quantity > 0)::integer;
        -- An operator accepted its figures, not whatever they become.
        if (fill.booked_quantity, fill.booked_price, fill.booked_fee) <> (booking.quantity, booking.price, booking.fee)
        then
            fill.time_accepted := false;
            fill.price_accepted := false;
        elsif booking.value is distinct from fill.booked_value
            and earmark_private.is_off_value(booking.quantity, booking.price, booking.value)
        then
            fill.price_accepted := false;
        end if;
    end if;
    if fill.status = 'held' then
        after.held_count := after.held_count - 1;
        fill := earmark_private.marked(fill, 'applied');
    end if;
    fill.status := 'applied';
    fill.symbol := before.symbol;
    fill.booked_quantity := booking.quantity;
    fill.booked_price := booking.price;
    fill.booked_fee := booking.fee;
    if is_correction or coalesce(booking.value, booking.fee_quantity) is not null then
        fill.booked_value := booking.value;
        fill.booked_fee_quantity := booking.fee_quantity;
        cause.explanation := earmark_private.bill_in_words(booking);
    end if;
    return earmark_private.new_decision(after, cause, 'applied', fill || corrections, corrected_at => corrected_at);
end;
$$;

create or replace function earmark_private.decide_to_apply(
    context earmark_private.config, before earmark_private.orders, report earmark_private.reports
)
returns earmark_private.decision language plpgsql stable as $$
declare
    after earmark_private.orders;
begin
    -- Any report but a fill or a correction.
    if report.kind in ('cancelled', 'status') and report.quantity is not null then
        report.booked_quantity := report.quantity - coalesce(before.totals_moved_by, 0) + case
            when before.corrected then earmark_private.corrected_since(before, report.venue_time) else 0
        end;
    end if;
    after := earmark_private.with_report(context, before, report);
    after.heard := true;
    if report.status = 'held' then
        after.held_count := after.held_count - 1;
        report := earmark_private.marked(report, 'applied');
    end if;
    report.status := 'applied';
    if report.kind = 'status' then
        after.heard := before.waits_for is null or report.quantity > 0;  -- "Nothing filled" disarms no stop.
        -- A polled status that tells nothing new must not make a client's expected_version stale.
        after := case when after is distinct from before or after.status_total > after.filled_quantity then after end;
    end if;
    return earmark_private.new_decision(
        after, earmark_private.new_cause(report.kind, report.venue_time, report.quantity, report.price, report.reason),
        'applied', array[report], amend_id => earmark_private.amendment_answered_by(report)
    );
end;
$$;

create or replace function earmark_private.decide_to_hold(
    before earmark_private.orders, report earmark_private.reports, booking earmark_private.booking,
    objection earmark_private.objection
)
returns earmark_private.decision language plpgsql stable as $$
#variable_conflict use_variable
declare
    after earmark_private.orders := before;
    held earmark_private.reports[] := array[earmark_private.marked(report, 'held', objection)];
begin
    after.heard := before.waits_for is null;  -- A report that makes no sense must not disarm a stop.
    after.held_count := after.held_count + 1;
    if booking.corrections is not null then
        -- A fill and its corrections are judged as one, so those that are held already get the same objection.
        held := held || array(
            select earmark_private.marked(r, 'held', objection)
            from unnest(booking.fill || booking.corrections) as r
            where r.status = 'held' and (r.objection, r.objection_detail) <> (objection.kind, objection.detail)
        );
    end if;
    return earmark_private.new_decision(
        after,
        earmark_private.new_cause(
            'held', report.venue_time, detail => earmark_private.described(report) || ' ' || objection.detail
        ),
        'held', held, amend_id => earmark_private.amendment_answered_by(report)
    );
end;
$$;

create or replace function earmark_private.judge(
    context earmark_private.config, before earmark_private.orders, report earmark_private.reports
)
returns earmark_private.decision language plpgsql stable as $$
declare
    booking earmark_private.booking;
    objection earmark_private.objection;
begin
    if report.variant > 1 and earmark_private.reuses_id(report) then
        objection := ('contradiction'::text, 'repeats an id with other content'::text);
    elsif report.kind in ('fill', 'correction') then
        booking := earmark_private.booking_for(before, report);
        objection := earmark_private.objection_to_booking(before, booking);
        if objection.kind is null then
            return earmark_private.decide_booking(before, report, booking);
        end if;
    else
        objection := earmark_private.objection_to(before, report);
        if objection.kind is null then
            return earmark_private.decide_to_apply(context, before, report);
        end if;
    end if;

    if report.status is distinct from 'held' then
        return earmark_private.decide_to_hold(before, report, booking, objection);
    end if;
    -- It was held before, and takes no step to stay so.
    return earmark_private.new_decision(outcome => 'held', reports => case
        when (objection.kind, objection.detail) <> (report.objection, report.objection_detail)
            then array[earmark_private.marked(report, 'held', objection)]
    end);
end;
$$;
