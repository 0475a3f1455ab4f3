-- Writing one decision, for the single call and for all that follows from it.

create or replace function earmark_private.store_reports(
    context earmark_private.config, reports earmark_private.reports[], amendment earmark_private.amendments default null
)
returns void language plpgsql as $$
begin
    if reports is not null or amendment.ref is not null then
        perform earmark_private.write_changes(context, earmark_private.effects_of(
            context, earmark_private.new_decision(reports => reports, amendment => amendment), null,
            earmark_private.lock_account(coalesce((reports[1]).account_id, amendment.account_id)), null
        ));
    end if;
end;
$$;

create or replace function earmark_private.needs_stored_reports(
    decision earmark_private.decision, after earmark_private.orders
)
returns boolean language sql immutable as $$
    select decision.amend_id is not null or decision.corrected_at is not null or earmark_private.may_miss_fills(after);
$$;

create or replace function earmark_private.with_stored_reports(
    context earmark_private.config, decision earmark_private.decision, before earmark_private.orders
)
returns earmark_private.decision language plpgsql as $$
declare
    after earmark_private.orders := decision.after;
    cause earmark_private.cause := decision.cause;
begin
    -- Some rules read all of an order's reports, this decision's among them. So those are written first.
    perform earmark_private.store_reports(context, decision.reports, decision.amendment);
    if decision.amend_id is not null then
        after := earmark_private.with_pending_amendment(earmark_private.with_amendments(after, decision.amend_id));
    end if;
    if cause.event = 'amended' then
        cause.quantity := after.ordered_quantity;
        cause.price := after.limit_price;
        cause.stop_price := case when after.triggered_at is null then after.stop_price end;
        cause.detail := case when after.cancel_requests > before.cancel_requests then 'cancel_again' end;
    end if;
    if decision.corrected_at is not null then
        if earmark_private.restore_original(context, decision.reports[1]) then
            decision.corrected_at := '-infinity';
        end if;
        after := earmark_private.restate_totals(context, after, decision.corrected_at);
    end if;
    if cause.event in ('amended', 'correction')
        and (after.booked_after_cancel or after.booked_beyond_limit or after.booked_off_value)
    then
        after := earmark_private.with_fills_reviewed(after);
    end if;
    after := earmark_private.with_missing_fills(context, after, met_before => case
        -- A further fill or status leaves met whatever was met.
        when decision.corrected_at is not null or cause.event not in ('fill', 'status') then '-infinity'
        when cause.event = 'fill' then coalesce(before.missing_since, 'infinity')
        else least(before.missing_since, cause.venue_time, (decision.reports[1]).received_at, context.clock)
    end);
    return earmark_private.new_decision(after, cause);
end;
$$;

create or replace function earmark_private.save(
    context earmark_private.config, decision earmark_private.decision, before earmark_private.orders,
    account earmark_private.accounts default null
)
returns earmark_private.orders language plpgsql as $$
declare
    after earmark_private.orders := decision.after;
    change earmark_private.changes;
    is_routine boolean;
    done boolean;
begin
    -- Returns the order as it is afterwards. Pass the account if it has just been read.
    if after.version is null then
        perform earmark_private.store_reports(context, decision.reports);
        return before;
    elsif after.version = 0 then
        null;  -- A new order has no reports, and is inserted whole.
    elsif earmark_private.needs_stored_reports(decision, after) then
        decision := earmark_private.with_stored_reports(context, decision, before);
    else
        -- Speed: these steps can change only a few columns, and an update costs by how many it names.
        is_routine := (decision.cause).event in ('accepted', 'fill') and before.held_count = 0;
    end if;
    if account.account_id is null then
        account := earmark_private.lock_account(after.account_id);
    end if;
    change := earmark_private.effects_of(context, decision, coalesce(before, after), account, null);
    after := coalesce(change.orders[1], change.new_orders[1]);
    done := earmark_private.write_changes(context, change, case when is_routine then after end);
    if after.has_followers or change.has_conditions then
        return earmark_private.move_linked_orders(context, before, after);
    end if;
    return after;
end;
$$;
