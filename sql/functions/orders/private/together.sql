-- The way of many calls: load once, decide each in order in memory, and write once. A request is *plain* if its rules
-- need no stored row that an earlier one would have written, and it leaves nothing to review. Any other ends the run:
-- what has been decided is written, and that request is carried out alone.

create or replace function earmark_private.is_clients(request earmark_private.request)
returns boolean language sql immutable as $$
    select request.call in ('place_order', 'cancel_order', 'amend_order');
$$;

create or replace function earmark_private.is_plain_request(
    request earmark_private.request, report earmark_private.reports, o earmark_private.orders, has_moved boolean
)
returns boolean language sql immutable as $$
    -- `has_moved`: the order has a step that is not written yet.
    select o.pending_amend_id is null and o.has_followers is null and o.oco_with is null
        and earmark_private.needs_review(o) is not true and case request.call
        when 'report' then o.order_id is not null and o.waits_for is null and case report.kind
            when 'fill' then true
            when 'accepted' then (report.venue_order_id <> o.venue_order_id) is not true
            when 'cancelled' then not has_moved or o.filled_quantity = 0 and o.cancel_total is null
            else report.kind in ('status', 'rejected')
        end
        -- A link looks at the other order, and the repeat of a stop at its own first step.
        when 'place_order' then coalesce((request.terms).parent_order_id, (request.terms).oco_with) is null
            and o.stop_price is null
        when 'window' then true
        when 'amend_order' then false
        -- A cancel looks in the outbox, or at the prices.
        else o.waits_for is null and not (has_moved and earmark_private.awaits_first_report(o))
    end;
$$;

create or replace function earmark_private.decide_or_refuse(
    context earmark_private.config, request earmark_private.request, before earmark_private.orders,
    account earmark_private.accounts, holding earmark_private.positions
)
returns earmark_private.decision language plpgsql as $$
begin
    -- Deciding writes nothing, so this subtransaction takes no id, and any number of them slow nobody.
    if account.account_id is null then
        perform earmark_private.no_such_account(request.account_id);
    end if;
    return earmark_private.decide(context, request, before, account, holding);
exception when sqlstate 'MK000' then
    return earmark_private.new_decision(outcome => 'error', refusal => sqlstate || ': ' || sqlerrm);
end;
$$;

create or replace function earmark_private.result_of(
    request earmark_private.request, decision earmark_private.decision, o earmark_private.orders
)
returns earmark.try_batch_result language sql immutable as $$
    select case
        when decision.refusal is null and earmark_private.is_clients(request)
            then (null, o.state, earmark_private.reason_of(o), null)::earmark.try_batch_result
        else (null, decision.outcome, decision.refusal, null)::earmark.try_batch_result
    end;
$$;

create or replace function earmark_private.run_together(
    context earmark_private.config, requests earmark_private.request[], unlocked text[], one_each boolean
)
returns earmark.try_batch_result[] language plpgsql as $$
declare
    is_guarded boolean := context.actions_version > 0 or context.has_limits or context.has_channel_roles
        or context.has_order_steps;
    loaded record;
    request earmark_private.request;
    report earmark_private.reports;
    earlier earmark_private.reports;
    account earmark_private.accounts;
    before earmark_private.orders;
    after earmark_private.orders;
    holding earmark_private.positions;
    decision earmark_private.decision;
    change earmark_private.changes;
    results earmark.try_batch_result[] := array[]::earmark.try_batch_result[];
    -- By slot, the rows as the run has left them so far.
    accounts earmark_private.accounts[];
    positions earmark_private.positions[];
    orders earmark_private.orders[];
    new_orders earmark_private.orders[];
    reports earmark_private.reports[];
    asked boolean[];
    -- In the order of the requests.
    steps earmark_private.steps[];
    with_follow_ups earmark_private.changes[];
begin
    -- Returns the results of the requests before the first that is not plain. With `one_each`, a second request about
    -- an order is not plain, so that the order can be read afterwards as its request left it.
    for loaded in select * from earmark_private.load_for(context, requests, unlocked) loop
        request := requests[cardinality(results) + 1];
        report := request.report;
        account := coalesce(accounts[loaded.account_slot], loaded.account);
        before := coalesce(orders[loaded.order_slot], new_orders[loaded.order_slot], loaded.stored_order);
        holding := coalesce(positions[loaded.holding_slot], loaded.holding);
        earlier := coalesce(reports[loaded.report_slot], loaded.earlier);
        exit when account.account_id is not null and (
            loaded.has_incident or one_each and asked[loaded.order_slot]
            or not earmark_private.is_plain_request(request, report, before, asked[loaded.order_slot] is true)
        );
        if is_guarded and account.account_id is not null then
            exit when earmark_private.is_behind(context, account) or before.splits is not null;
            if context.has_order_steps and report.kind = 'fill' then
                exit when earmark_private.has_answered_a_step(before);
            end if;
            if context.has_limits and request.call = 'place_order' then
                exit when earmark_private.limits_count_other_orders(account.account_id)
                    and account.account_id in (select s.account_id from unnest(steps) as s);
            elsif context.has_channel_roles and request.call = 'report' then
                perform earmark_private.check_channel_role(context, account.venue);
            end if;
        end if;

        if request.outcome is not null then
            decision := earmark_private.new_decision(outcome => request.outcome, refusal => request.refusal);
        elsif account.account_id is null or earmark_private.is_clients(request) then
            decision := earmark_private.decide_or_refuse(context, request, before, account, holding);
        elsif earlier.kind is not null then
            exit when not earmark_private.is_plain_repeat(report, earlier, before);
            decision := earmark_private.new_decision(outcome => 'duplicate');
        elsif request.call = 'report' then
            decision := earmark_private.judge(context, before, report);
        else
            decision := earmark_private.decide_deadline(context, before, request.call);
        end if;

        after := decision.after;
        if after.version is not null or decision.reports is not null then
            exit when earmark_private.needs_stored_reports(decision, after) or earmark_private.needs_review(after);
            change := earmark_private.effects_of(context, decision, coalesce(before, after), account, holding);
            exit when change.short_account_id is not null or change.reopened is not null;

            accounts[loaded.account_slot] := coalesce(change.accounts[1], accounts[loaded.account_slot]);
            if change.positions is not null then
                positions[loaded.holding_slot] := change.positions[1];
            end if;
            if change.new_reports is not null then
                reports[loaded.report_slot] := change.new_reports[1];
            end if;
            if change.steps is not null then
                steps := steps || change.steps[1];
                if (loaded.stored_order).order_id is null then
                    new_orders[loaded.order_slot] := coalesce(change.new_orders[1], change.orders[1]);
                else
                    orders[loaded.order_slot] := change.orders[1];
                end if;
            end if;
            if earmark_private.has_follow_ups(change) then
                with_follow_ups := with_follow_ups || change;
            end if;
        end if;
        asked[loaded.order_slot] := true;
        if earmark_private.is_clients(request) then
            before := coalesce(orders[loaded.order_slot], new_orders[loaded.order_slot], before);
        end if;
        results := results || earmark_private.result_of(request, decision, before);
    end loop;

    change := case when with_follow_ups is not null then earmark_private.follow_ups_of(with_follow_ups) end;
    change.accounts := nullif(array_remove(accounts, null), '{}');
    change.positions := array_remove(positions, null);
    change.new_orders := array_remove(new_orders, null);
    change.orders := array_remove(orders, null);
    change.new_reports := array_remove(reports, null);
    change.steps := steps;
    perform earmark_private.write_changes(context, change);
    return results;
end;
$$;
