-- Of several times for one fact the earliest counts. An amendment or a correction that proves to be earlier can
-- let another win. If that one cannot be applied it is held, as it would have been had the earlier time come first.

create or replace function earmark_private.without_overtaken_amendments(
    context earmark_private.config, before earmark_private.orders, after earmark_private.orders
)
returns earmark_private.orders language plpgsql as $$
declare
    confirmation earmark_private.reports;
    objection earmark_private.objection;
begin
    for confirmation in
        select r.*
        from earmark_private.reports as r
        left join earmark_private.amendments as a
            on a.account_id = r.account_id and a.order_id = r.order_id and a.amend_id = r.report_id
        where r.account_id = after.account_id and r.order_id = after.order_id and r.kind = 'amended'
            and r.status = 'applied'
            and (earmark_private.objection_to_quantity(before, coalesce(r.quantity, a.quantity))).kind is not null
        order by r.venue_time desc, r.report_id desc
    loop
        objection := earmark_private.objection_to_quantity(before, after.ordered_quantity);
        exit when objection.kind is null;
        perform earmark_private.store_reports(context, array[earmark_private.marked(confirmation, 'held', objection)]);
        after.held_count := after.held_count + 1;
        after := earmark_private.with_terms_restored(context, after);
    end loop;
    return after;
end;
$$;

create or replace function earmark_private.retime_correction(
    context earmark_private.config, before earmark_private.orders, report earmark_private.reports
)
returns earmark_private.orders language plpgsql as $$
declare
    booking earmark_private.booking := earmark_private.booking_for(before, report);
    objection earmark_private.objection;
    chain earmark_private.reports[] := array(select c from unnest(booking.corrections) as c where c.status = 'applied');
    winner earmark_private.reports;
    decision earmark_private.decision;
begin
    -- It ends at the latest with the figures that are booked, to which there is no objection.
    loop
        objection := earmark_private.objection_to_booking(before, booking);
        exit when objection.kind is null;
        if winner.report_id is not null then
            perform earmark_private.store_reports(context, array[earmark_private.marked(winner, 'held', objection)]);
            before.held_count := before.held_count + 1;
            chain := array(select c from unnest(chain) as c where c.report_id <> winner.report_id);
        end if;
        winner := earmark_private.figures_at(booking.fill, chain, 'infinity');
        booking := earmark_private.booking_of(
            booking.fill, earmark_private.with_known_value(booking.fill, winner), chain
        );
    end loop;
    decision := earmark_private.decide_booking(before, report, booking);
    decision.corrected_at := '-infinity';
    return earmark_private.save(context, decision, before);
end;
$$;

create or replace function earmark_private.retime_position(context earmark_private.config, fill earmark_private.reports)
returns void language sql as $$
    select earmark_private.move_shares(
        context, earmark_private.lock_account(fill.account_id), fill.symbol, fill.venue_time
    )
    where fill.booked_quantity > 0;
$$;

create or replace function earmark_private.retime(
    context earmark_private.config, before earmark_private.orders, report earmark_private.reports
)
returns void language plpgsql as $$
declare
    after earmark_private.orders := before;
begin
    -- `report` is applied, and stored with its earlier time already.
    if report.kind = 'correction' then
        after := earmark_private.retime_correction(context, before, report);
        perform earmark_private.review_order(context, before, after);
        return;
    elsif report.kind = 'fill' then
        perform earmark_private.retime_position(context, report);
        if not before.booked_after_cancel and before.splits is null then
            return;
        end if;
    elsif report.kind = 'amended' then
        after := earmark_private.with_amendments(before, report.report_id);
        after := earmark_private.without_overtaken_amendments(context, before, after);
    else
        after := earmark_private.with_report(context, before, report);
    end if;
    after := earmark_private.restate_totals(context, earmark_private.with_fills_reviewed(after));
    after := earmark_private.save(context, earmark_private.new_decision(
        after, earmark_private.new_cause('retimed', report.venue_time, detail => earmark_private.described(report))
    ), before);
    perform earmark_private.review_order(context, before, after);
end;
$$;
