-- Applying a report, or holding it. Each stores the report and saves one step.

create or replace function earmark_private.apply_booking(
    context earmark_private.config, account earmark_private.accounts, before earmark_private.orders,
    report earmark_private.reports, booking earmark_private.booking
)
returns earmark_private.orders language plpgsql as $$
declare
    after earmark_private.orders := earmark_private.with_booking(before, booking);
    fill earmark_private.reports := booking.fill;
    was_booked numeric := fill.booked_quantity;
    correction earmark_private.reports;
    cause earmark_private.cause := earmark_private.cause_of(booking);
begin
    if fill.status = 'held' then
        after.held_count := after.held_count - 1;
    elsif was_booked is not null then
        cause.event := 'correction';
        cause.venue_time := report.venue_time;
    end if;
    perform earmark_private.store_report(context, earmark_private.booked(booking, before.symbol), 'applied');

    if booking.corrections is not null then
        foreach correction in array booking.corrections loop
            continue when correction.status = 'applied';
            after.held_count := after.held_count - (correction.status is not distinct from 'held')::integer;
            correction.corrected_fill_id := fill.report_id;
            perform earmark_private.store_report(context, correction, 'applied');
        end loop;
        after.corrected := true;
        perform earmark_private.restore_original(fill);
        -- What an operator accepted, and the venue has taken back, excuses no later fill.
        if after.vouched_quantity > after.filled_quantity then
            after.vouched_quantity := after.filled_quantity;
        end if;
        after := earmark_private.restate_totals(after);
        if was_booked is not null and (after.booked_after_cancel or after.booked_beyond_limit) then
            after := earmark_private.with_fills_reviewed(after);
        end if;
    end if;
    -- A fill that arrives busted marks its time too: revived, it must not pass for a new trade with this step's cash.
    return earmark_private.save_order(
        context, account, before, after, cause, traded_at => fill.venue_time,
        trades => (booking.quantity > 0)::integer - (coalesce(was_booked, 0) > 0)::integer
    );
end;
$$;

create or replace function earmark_private.apply_report(
    context earmark_private.config, account earmark_private.accounts, before earmark_private.orders,
    report earmark_private.reports, booking earmark_private.booking
)
returns earmark_private.orders language plpgsql as $$
declare
    after earmark_private.orders;
    cause earmark_private.cause;
begin
    if report.kind in ('fill', 'correction') then
        return earmark_private.apply_booking(context, account, before, report, booking);
    elsif report.kind in ('cancelled', 'status') and report.quantity is not null then
        report.booked_quantity := report.quantity;
        if before.corrected then
            report.booked_quantity := report.quantity + earmark_private.corrected_since(before, report.venue_time);
        end if;
    end if;
    perform earmark_private.store_report(context, report, 'applied');

    after := earmark_private.with_report(context, before, report);
    after.heard := true;
    if report.status = 'held' then
        after.held_count := after.held_count - 1;
    end if;
    -- A polled status that tells nothing new must not make a client's expected_version stale.
    if report.kind = 'status' and after is not distinct from before and after.status_total <= after.filled_quantity then
        perform earmark_private.touch_account(account.account_id);
        return before;
    end if;
    cause := (report.kind::text, report.venue_time, report.quantity, report.price, report.reason, null::text);
    if report.kind = 'amended' then
        cause.quantity := after.ordered_quantity;
        cause.price := after.limit_price;
        cause.detail := case when after.cancel_requests > before.cancel_requests then 'cancel_again' end;
    end if;
    return earmark_private.save_order(context, account, before, after, cause);
end;
$$;

create or replace function earmark_private.hold_report(
    context earmark_private.config, account earmark_private.accounts, before earmark_private.orders,
    report earmark_private.reports, objection earmark_private.objection
)
returns earmark_private.orders language plpgsql as $$
declare
    after earmark_private.orders;
    cause earmark_private.cause;
begin
    perform earmark_private.store_report(context, report, 'held', objection);
    after := earmark_private.with_pending_amendment(before);
    after.heard := true;
    after.held_count := after.held_count + 1;
    cause.event := 'held';
    cause.venue_time := report.venue_time;
    cause.detail := earmark_private.described(report) || ' ' || objection.detail;
    return earmark_private.save_order(context, account, before, after, cause);
end;
$$;
