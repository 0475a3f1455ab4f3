-- The way of a single call: lock, load, decide, write, and review.

create or replace function earmark_private.decide(
    context earmark_private.config, request earmark_private.request, before earmark_private.orders,
    account earmark_private.accounts, holding earmark_private.positions
)
returns earmark_private.decision language sql as $$
    -- Any request but a report. It writes nothing, and only a client's call can raise.
    select case request.call
        when 'place_order' then earmark_private.decide_placing(context, request.terms, before, account, holding)
        when 'cancel_order' then earmark_private.decide_cancel_order(context, request, before)
        when 'amend_order' then earmark_private.decide_amending(context, request, before, account, holding)
        else earmark_private.decide_deadline(context, before, request.call)
    end;
$$;

create or replace function earmark_private.carry_out(context earmark_private.config, request earmark_private.request)
returns text language plpgsql as $$
declare
    account earmark_private.accounts := earmark_private.lock_account(request.account_id);
    before earmark_private.orders;
    after earmark_private.orders;
    decision earmark_private.decision;
begin
    -- Returns a report's outcome.
    if earmark_private.is_behind(context, account) then  -- Speed: asked here, it spares most calls a function.
        account := earmark_private.lock_current_account(context, request.account_id);
        if context.clock < account.actions_through then
            perform earmark_private.check_not_ahead_of_clock(account, request);
        end if;
    end if;
    before := earmark_private.load_order(request.account_id, request.order_id);
    if request.call = 'report' then
        if context.has_channel_roles then
            perform earmark_private.check_channel_role(context, account.venue);
        end if;
        perform from earmark_private.same_id_as(request.report);
        if found or before.order_id is null then
            return earmark_private.receive_unusual(context, before, request.report);
        end if;
        decision := earmark_private.judge(context, before, request.report);
    else
        if before.waits_for is not null and request.call in ('amend_order', 'cancel_order') then
            before := earmark_private.with_prices_tried(context, before);
            account := earmark_private.lock_account(request.account_id);
        end if;
        decision := earmark_private.decide(context, request, before, account, null);
    end if;
    after := earmark_private.save(context, decision, before, account);
    if after.version > before.version then  -- Speed: a new order does not even prepare the inner test.
        if earmark_private.may_need_review(before, after) then
            perform earmark_private.review_order(context, before, after, decision);
            return earmark_private.outcome_after_review(request.report, decision.outcome);
        end if;
    end if;
    return decision.outcome;
end;
$$;
