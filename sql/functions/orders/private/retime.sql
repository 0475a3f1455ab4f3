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
        perform earmark_private.store_report(context, confirmation, 'held', objection);
        after.held_count := after.held_count + 1;
        after := earmark_private.with_terms_restored(context, after);
    end loop;
    return after;
end;
$$;

create or replace function earmark_private.retime_correction(
    context earmark_private.config, account earmark_private.accounts, before earmark_private.orders,
    report earmark_private.reports
)
returns earmark_private.orders language plpgsql as $$
declare
    booking earmark_private.booking := earmark_private.booking_for(before, report);
    objection earmark_private.objection;
    chain earmark_private.reports[] := array(select c from unnest(booking.corrections) as c where c.status = 'applied');
    winner earmark_private.reports;
begin
    -- It ends at the latest with the figures that are booked, to which there is no objection.
    loop
        objection := earmark_private.objection_to_booking(before, booking);
        exit when objection.kind is null;
        if winner.report_id is not null then
            perform earmark_private.store_report(context, winner, 'held', objection);
            before.held_count := before.held_count + 1;
            chain := array(select c from unnest(chain) as c where c.report_id <> winner.report_id);
        end if;
        winner := earmark_private.figures_at(booking.fill, chain, 'infinity');
        booking := (booking.fill, winner.quantity, winner.price, winner.fee, chain);
    end loop;
    return earmark_private.apply_booking(context, account, before, report, booking);
end;
$$;

-- `report` is applied, and stored with its earlier time already.
create or replace function earmark_private.retime(
    context earmark_private.config, account earmark_private.accounts, before earmark_private.orders,
    report earmark_private.reports
)
returns void language plpgsql as $$
declare
    after earmark_private.orders := before;
    cause earmark_private.cause;
begin
    if report.kind = 'fill' then
        if report.booked_quantity > 0 then
            perform earmark_private.move_shares(context, before.account_id, before.symbol, 0, report.venue_time);
        end if;
        if not before.booked_after_cancel then
            return;
        end if;
    elsif report.kind = 'correction' then
        after := earmark_private.retime_correction(context, account, before, report);
        perform earmark_private.review_order(context, before, after);
        return;
    else
        after := earmark_private.without_overtaken_amendments(
            context, before, earmark_private.with_report(context, before, report)
        );
    end if;
    cause.event := 'retimed';
    cause.venue_time := report.venue_time;
    cause.detail := earmark_private.described(report);
    after := earmark_private.with_fills_reviewed(after);
    perform earmark_private.settle(context, account, before, earmark_private.restate_totals(after), cause);
end;
$$;
