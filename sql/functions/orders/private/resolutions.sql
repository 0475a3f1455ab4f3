-- What an operator's `book`, `dismiss` and `release` do to an order.

create or replace function earmark_private.dismiss_report(ord earmark_private.orders, report earmark_private.reports)
returns void language plpgsql as $$
begin
    -- A refusal of a request that we never sent must not pass for the answer to one that is made later.
    report.unmatched := report.unmatched or earmark_private.refuses_nothing(ord, report);
    report.booked_quantity := null;
    perform earmark_private.store_reports(null, array[earmark_private.marked(report, 'dismissed')]);
end;
$$;

create or replace function earmark_private.with_terms_restored(context earmark_private.config, o earmark_private.orders)
returns earmark_private.orders language plpgsql stable as $$
declare
    had_limit boolean := o.limit_price is not null;
begin
    -- For when the confirmation of an amendment ceases to count. with_amendments only lays terms over those in force,
    -- so this puts back what they replaced: the venue's id, and a market order's cap and deadline.
    select r.venue_order_id into o.venue_order_id
    from earmark_private.reports as r
    where r.account_id = o.account_id and r.order_id = o.order_id and r.kind = 'accepted' and r.status = 'applied'
        and r.venue_order_id is not null
    order by r.variant
    limit 1;
    o.amended := false;
    o.amended_ref := null;
    o.ordered_quantity := o.placed_quantity;
    o.limit_price := o.placed_limit;
    o.loosest_limit := o.placed_limit;
    o.stop_price := o.placed_stop;
    o.price_cap := case o.side when 'buy' then coalesce(o.placed_limit, o.market_cap) end;
    o := earmark_private.with_amendments(o, null);
    if had_limit and o.limit_price is null and not earmark_private.is_binding(o.cancel_reason) then
        o.cancel_due_at := earmark_private.first_cancel_due_at(context, o, coalesce(o.prices_after, o.placed_at));
    end if;
    return o;
end;
$$;

create or replace function earmark_private.force_report(
    context earmark_private.config, ord earmark_private.orders, report earmark_private.reports
)
returns earmark_private.orders language plpgsql as $$
declare
    after earmark_private.orders := ord;
    booking earmark_private.booking;
begin
    -- Applies a held report over its objection, and dismisses the applied reports that it excludes. One that repeats
    -- an id is booked as a report of its own, under that id and "#2".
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
        return earmark_private.save(context, earmark_private.decide_booking(ord, report, booking), ord);
    elsif report.kind = 'cancelled' then
        perform earmark_private.dismiss_report(ord, t) from earmark_private.totals_excluded_by(ord, report) as t;
    elsif report.kind in ('amended', 'amend_rejected') then
        perform earmark_private.dismiss_report(ord, r)
        from earmark_private.reports_of(ord.account_id, ord.order_id, 'amended', 'amend_rejected') as r
        where r.report_id = report.report_id and r.kind <> report.kind and r.status = 'applied';
        if found and report.kind = 'amend_rejected' then
            after := earmark_private.with_terms_restored(context, ord);
        end if;
    end if;
    return earmark_private.save(context, earmark_private.decide_to_apply(context, after, report), ord);
end;
$$;

create or replace function earmark_private.with_fills_accepted(context earmark_private.config, o earmark_private.orders)
returns earmark_private.orders language plpgsql as $$
declare
    fill earmark_private.reports;
    accepted earmark_private.reports[];
    is_overspent boolean := earmark_private.is_overspent(o);
begin
    -- Accepts the booked fills as they are, so that only a new disagreement opens an incident.
    for fill in
        select * from earmark_private.reports as f
        where f.account_id = o.account_id and f.order_id = o.order_id and f.kind = 'fill'
            and (f.booked_quantity > 0 or f.booked_quantity = 0 and is_overspent)
            and (f.venue_time > o.cancelled_at or earmark_private.is_beyond_limit(o, f.booked_price, f.venue_time)
                or earmark_private.has_off_value(f) or is_overspent)
    loop
        fill.time_accepted := fill.time_accepted or (fill.venue_time > o.cancelled_at) is true;
        fill.price_accepted := fill.price_accepted or earmark_private.has_off_value(fill) or is_overspent
            or earmark_private.is_beyond_limit(o, fill.booked_price, fill.venue_time);
        accepted := accepted || fill;
    end loop;
    perform earmark_private.store_reports(context, accepted);
    if o.filled_quantity > o.cancel_ceiling then
        o.accepted_quantity := o.filled_quantity;
    end if;
    o.split_excess := null;
    o.heard_unsent := null;
    return earmark_private.with_fills_reviewed(o);
end;
$$;

create or replace function earmark_private.resolve_order_incident(
    context earmark_private.config, incident earmark_private.incidents, action text
)
returns void language plpgsql as $$
declare
    before earmark_private.orders := earmark_private.load_current_order(context, incident.owner_id, incident.subject);
    after earmark_private.orders;
    report earmark_private.reports;
begin
    if incident.kind = 'unknown_order' then
        perform earmark_private.dismiss_report(before, s)
        from earmark_private.held_for(incident.owner_id, incident.subject, unmatched => true) as s;
        return;
    end if;

    for report in
        select * from earmark_private.held_for(before.account_id, before.order_id) as h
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

    after := earmark_private.restate_totals(context, before);
    after.held_count := (select count(*) from earmark_private.held_for(before.account_id, before.order_id));
    if incident.kind = 'contradiction' then
        after := earmark_private.with_fills_accepted(context, after);
    elsif incident.kind = 'missing_fills' then
        after.excused_quantity := greatest(after.cancel_total, after.status_total) - after.filled_quantity;
    end if;
    after := earmark_private.save(
        context, earmark_private.new_decision(after, earmark_private.new_cause('resolved', detail => action)), before
    );
    perform earmark_private.review_incidents(context, earmark_private.rejudge(context, after, 'all'));
end;
$$;
