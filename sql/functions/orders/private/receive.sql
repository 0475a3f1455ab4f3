-- A report whose id has come before, or whose order is not known.

create or replace function earmark_private.repeats(
    report earmark_private.reports, earlier earmark_private.reports, ord earmark_private.orders
)
returns boolean language plpgsql stable as $$
declare
    has_same_content boolean
        := (report.quantity, report.price, report.fee, report.corrects, report.venue_order_id)
        is not distinct from (earlier.quantity, earlier.price, earlier.fee, earlier.corrects, earlier.venue_order_id)
        and earmark_private.is_billed_alike(report, earlier);
    only_acknowledges_again boolean
        := report.kind = 'accepted' and report.venue_order_id is null and earlier.status = 'applied';
    is_about_the_earlier_order boolean;
begin
    if not (has_same_content or only_acknowledges_again) then
        return false;
    elsif not earlier.unmatched or ord.order_id is null then
        return true;
    end if;
    -- The earlier report was unmatched, and an order with its id exists now. This one is that order's own, unless a
    -- time or the venue's id shows that it is about the same thing as the earlier.
    is_about_the_earlier_order := not ord.adopted and (
        report.venue_time = earlier.venue_time or report.venue_time < ord.placed_at
        or report.venue_order_id = earlier.venue_order_id
    );
    -- Or the venue refused a request that we never sent, and an operator dismissed that. If we send the request
    -- later, the same refusal counts as new.
    return is_about_the_earlier_order or earmark_private.refuses_nothing(ord, report);
end;
$$;

create or replace function earmark_private.is_plain_repeat(
    report earmark_private.reports, earlier earmark_private.reports, ord earmark_private.orders
)
returns boolean language sql stable as $$
    select earlier.status = 'applied' and (report.venue_time < earlier.venue_time) is not true
        and not earmark_private.adds_value(report, earlier) and earmark_private.repeats(report, earlier, ord);
$$;

create or replace function earmark_private.receive_again(
    context earmark_private.config, ord earmark_private.orders, earlier earmark_private.reports, venue_time timestamptz
)
returns text language plpgsql as $$
begin
    if earlier.status = 'duplicate' then
        earlier := earmark_private.standing_fill(earlier);
    end if;
    if venue_time < earlier.venue_time and not (earlier.unmatched and earlier.status = 'dismissed') then
        earlier.venue_time := venue_time;
        perform earmark_private.store_reports(context, array[earlier]);
        if earlier.status = 'applied' then
            perform earmark_private.retime(context, ord, earlier);
        elsif earlier.status = 'held' and not earlier.unmatched then
            perform earmark_private.review_order(context, ord, ord);
            return (earmark_private.reloaded(earlier)).status;
        end if;
    end if;
    return case earlier.status when 'held' then 'held' else 'duplicate' end;
end;
$$;

create or replace function earmark_private.receive_unusual(
    context earmark_private.config, before earmark_private.orders, report earmark_private.reports
)
returns text language plpgsql as $$
declare
    earlier earmark_private.reports;
    decision earmark_private.decision;
begin
    for earlier in select * from earmark_private.same_id_as(report) as r order by r.variant loop
        if earmark_private.repeats(report, earlier, before) then
            if earmark_private.adds_value(report, earlier) then
                earlier.value := report.value;
                perform earmark_private.store_reports(context, array[earlier]);
                before := earmark_private.rebill(context, before, earlier);
                earlier := earmark_private.reloaded(earlier);
            end if;
            return earmark_private.receive_again(context, before, earlier, report.venue_time);
        end if;
        report.variant := earlier.variant + 1;
    end loop;

    if before.order_id is null then
        report.unmatched := true;
        perform earmark_private.store_reports(context, array[
            earmark_private.marked(report, 'held', ('unknown_order', 'names no known order')::earmark_private.objection)
        ]);
        perform earmark_private.review_unmatched(context, report.account_id, report.order_id);
        return 'held';
    elsif report.kind = 'fill' and earmark_private.is_explained_copy(report) then
        return earmark_private.receive_copy(context, before, report);
    end if;
    decision := earmark_private.judge(context, before, report);
    perform earmark_private.review_order(context, before, earmark_private.save(context, decision, before), decision);
    return earmark_private.outcome_after_review(report, decision.outcome);
end;
$$;
