-- The way in for every report: lock, recognise a repeat, judge, and apply or hold.

-- A stray never lands on an order placed later, so neither may its repeat. It is known for one by a time
-- or a venue's id; without either, the report is the new order's own. A dismissed refusal of nothing is a
-- stray too, until the request that it names is made.
create or replace function earmark_private.repeats(
    report earmark_private.reports, earlier earmark_private.reports, ord earmark_private.orders
)
returns boolean language sql stable as $$
    select (
        (report.quantity, report.price, report.fee, report.corrects, report.venue_order_id)
        is not distinct from (earlier.quantity, earlier.price, earlier.fee, earlier.corrects, earlier.venue_order_id)
        or report.kind = 'accepted' and report.venue_order_id is null and earlier.status = 'applied'
    ) and (
        not earlier.stray or ord.order_id is null or not ord.adopted and (
            report.venue_time = earlier.venue_time or report.venue_time < ord.placed_at
            or report.venue_order_id = earlier.venue_order_id
        ) or earmark_private.refuses_nothing(ord, report)
    );
$$;

create or replace function earmark_private.receive_again(
    context earmark_private.config, account earmark_private.accounts, ord earmark_private.orders,
    earlier earmark_private.reports, venue_time timestamptz
)
returns text language plpgsql as $$
begin
    if earlier.status = 'duplicate' then
        earlier := earmark_private.standing_fill(earlier);
    end if;
    if venue_time < earlier.venue_time and not (earlier.stray and earlier.status = 'dismissed') then
        earlier.venue_time := venue_time;
        perform earmark_private.touch_account(account.account_id);
        perform earmark_private.store_report(
            context, earlier, earlier.status, (earlier.objection, earlier.objection_detail)::earmark_private.objection
        );
        if earlier.status = 'applied' then
            perform earmark_private.retime(context, account, ord, earlier);
        elsif earlier.status = 'held' and not earlier.stray then
            perform earmark_private.review_order(context, ord, ord);
            return (earmark_private.reloaded(earlier)).status;
        end if;
    end if;
    return case earlier.status when 'held' then 'held' else 'duplicate' end;
end;
$$;

create or replace function earmark_private.receive_stray(context earmark_private.config, report earmark_private.reports)
returns text language plpgsql as $$
declare
    objection earmark_private.objection := ('unknown_order'::text, 'names no known order'::text);
begin
    report.stray := true;
    perform earmark_private.touch_account(report.account_id);
    perform earmark_private.store_report(context, report, 'held', objection);
    perform earmark_private.review_strays(context, report.account_id, report.order_id);
    return 'held';
end;
$$;

create or replace function earmark_private.receive(context earmark_private.config, report earmark_private.reports)
returns text language plpgsql as $$
declare
    account earmark_private.accounts := earmark_private.lock_account(report.account_id);
    before earmark_private.orders := earmark_private.load_order(report.account_id, report.order_id);
    after earmark_private.orders;
    earlier earmark_private.reports;
    booking earmark_private.booking;
    objection earmark_private.objection;
begin
    perform from earmark_private.same_id_as(report);
    if found then
        for earlier in select * from earmark_private.same_id_as(report) as r order by r.variant loop
            if earmark_private.repeats(report, earlier, before) then
                return earmark_private.receive_again(context, account, before, earlier, report.venue_time);
            end if;
            report.variant := earlier.variant + 1;
        end loop;
        if report.kind = 'fill' and earmark_private.is_explained_copy(report) then
            return earmark_private.receive_copy(context, before, report);
        end if;
    end if;
    if before.order_id is null then
        return earmark_private.receive_stray(context, report);
    end if;

    if report.kind in ('fill', 'correction') then
        booking := earmark_private.booking_for(before, report);
    end if;
    objection := earmark_private.objection_to(before, report, booking);
    if objection.kind is null then
        after := earmark_private.review_order(
            context, before, earmark_private.apply_report(context, account, before, report, booking)
        );
        return 'applied';
    end if;

    after := earmark_private.hold_report(context, account, before, report, objection);
    -- A held fill with no correction gives no other held report a reason to be judged again.
    if report.kind <> 'fill' or booking.corrections is not null then
        after := earmark_private.rejudge(context, after);
    end if;
    perform earmark_private.review_incidents(context, after);
    return 'held';
end;
$$;
