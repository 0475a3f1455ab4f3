-- What an operator's `book`, `dismiss` and `release` do to an order.

create or replace function earmark_private.dismiss_report(ord earmark_private.orders, report earmark_private.reports)
returns void language plpgsql as $$
begin
    -- A refusal of nothing must not pass for the answer to a request that is made later.
    report.stray := report.stray or earmark_private.refuses_nothing(ord, report);
    report.booked_quantity := null;
    perform earmark_private.store_report(null, report, 'dismissed');
end;
$$;

-- For when the confirmation of an amendment ceases to count. with_amendments only lays terms over those in force, so
-- this puts back what they replaced: the venue's id, and a market order's cap and deadline.
create or replace function earmark_private.with_terms_restored(context earmark_private.config, o earmark_private.orders)
returns earmark_private.orders language plpgsql stable as $$
declare
    had_limit boolean := o.limit_price is not null;
begin
    select r.venue_order_id into o.venue_order_id
    from earmark_private.reports as r
    where r.account_id = o.account_id and r.order_id = o.order_id and r.kind = 'accepted' and r.status = 'applied'
        and r.venue_order_id is not null
    order by r.variant
    limit 1;
    o := earmark_private.with_amendments(o);
    if had_limit and o.limit_price is null then
        o.price_cap := o.market_cap;
        o.cancel_due_at := least(o.expires_at, o.placed_at + context.market_order_deadline);
    end if;
    return o;
end;
$$;

-- Applies a held report over its objection, and dismisses the applied reports that it excludes. One that
-- repeats an id is booked as a report of its own, under that id and "#2".
create or replace function earmark_private.force_report(
    context earmark_private.config, ord earmark_private.orders, report earmark_private.reports
)
returns earmark_private.orders language plpgsql as $$
declare
    booking earmark_private.booking;
    cause earmark_private.cause;
begin
    if earmark_private.reuses_id(report) then
        perform earmark_private.dismiss_report(ord, report);
        report.report_id := report.report_id || '#' || report.variant;
        report.received_at := null;
    end if;
    if report.kind in ('fill', 'correction') then
        booking := earmark_private.booking_for(ord, report);
        if (booking.fill).report_id is null then
            raise exception 'correction % cannot be booked: its fill has not arrived',
                earmark_private.quoted(report.report_id)
                using errcode = 'MK007', hint = 'Report the fill first, or dismiss the incident.';
        end if;
    elsif report.kind = 'cancelled' then
        perform earmark_private.dismiss_report(ord, t) from earmark_private.totals_excluded_by(ord, report) as t;
    elsif report.kind in ('amended', 'amend_rejected') then
        perform earmark_private.dismiss_report(ord, r)
        from earmark_private.reports_of(ord.account_id, ord.order_id, 'amended', 'amend_rejected') as r
        where r.report_id = report.report_id and r.kind <> report.kind and r.status = 'applied';
        if found and report.kind = 'amend_rejected' then
            perform earmark_private.store_report(context, report, 'applied');
            cause := (report.kind::text, report.venue_time, report.quantity, report.price, report.reason, null::text);
            return earmark_private.save_order(
                context, earmark_private.lock_account(ord.account_id), ord,
                earmark_private.with_terms_restored(context, ord), cause
            );
        end if;
    end if;
    return earmark_private.apply_report(context, earmark_private.lock_account(ord.account_id), ord, report, booking);
end;
$$;

-- Accepts the booked fills as they are, so that only a new disagreement opens an incident.
create or replace function earmark_private.vouch_for_fills(o earmark_private.orders)
returns earmark_private.orders language plpgsql as $$
begin
    update earmark_private.reports as f
    set
        vouched_time = f.vouched_time or (f.venue_time > o.cancelled_at) is true,
        vouched_price = f.vouched_price or earmark_private.is_beyond_limit(o, f.booked_price)
    where f.account_id = o.account_id and f.order_id = o.order_id and f.kind = 'fill' and f.booked_quantity > 0
        and (f.venue_time > o.cancelled_at or earmark_private.is_beyond_limit(o, f.booked_price));
    if o.filled_quantity > o.cancel_ceiling then
        o.vouched_quantity := o.filled_quantity;
    end if;
    return earmark_private.with_fills_reviewed(o);
end;
$$;

create or replace function earmark_private.resolve_order_incident(
    context earmark_private.config, incident earmark_private.incidents, action text
)
returns void language plpgsql as $$
declare
    before earmark_private.orders := earmark_private.load_order(incident.owner_id, incident.subject);
    after earmark_private.orders;
    report earmark_private.reports;
    cause earmark_private.cause;
begin
    if incident.kind = 'unknown_order' then
        perform earmark_private.touch_account(incident.owner_id);
        perform earmark_private.dismiss_report(before, s)
        from earmark_private.strays_for(incident.owner_id, incident.subject) as s;
        return;
    end if;

    for report in
        select * from earmark_private.held_for(before) as h
        where h.objection = incident.kind
        order by h.venue_time nulls first, h.kind, h.report_id, h.variant
    loop
        continue when (earmark_private.reloaded(report)).status <> 'held';
        if action = 'book' and not earmark_private.refuses_nothing(before, report) then
            before := earmark_private.force_report(context, before, report);
        else
            perform earmark_private.dismiss_report(before, report);
        end if;
    end loop;

    after := earmark_private.restate_totals(before);
    after.held_count := (select count(*) from earmark_private.held_for(after));
    if incident.kind = 'contradiction' then
        after := earmark_private.vouch_for_fills(after);
    elsif incident.kind = 'missing_fills' then
        after.excused_quantity := greatest(after.cancel_total, after.status_total) - after.filled_quantity;
    end if;
    cause.event := 'resolved';
    cause.detail := action;
    after := earmark_private.save_order(context, earmark_private.lock_account(incident.owner_id), before, after, cause);
    perform earmark_private.review_incidents(context, earmark_private.rejudge(context, after));
end;
$$;
