-- Asking for a cancel, and cancelling an order that the venue never had.

create or replace function earmark_private.with_cancel_asked(
    context earmark_private.config, o earmark_private.orders, reason text, caused_at timestamptz
)
returns earmark_private.orders language plpgsql immutable as $$
begin
    -- A request that stands is not made again, but it counts from the earliest cause.
    if o.next_price then
        o.cancel_asked_at := greatest(o.placed_at, least(
            context.clock, caused_at, earmark_private.ends_at(o), case when o.cancel_pending then o.cancel_asked_at end
        ));
    end if;
    if not earmark_private.is_binding(o.cancel_reason) and (not o.cancel_pending or earmark_private.is_binding(reason))
    then
        o.cancel_reason := reason;
    end if;
    o.cancel_requests := o.cancel_requests + (not o.cancel_pending)::integer;
    o.cancel_pending := true;
    return o;
end;
$$;

create or replace function earmark_private.decide_never_sent(
    context earmark_private.config, asked earmark_private.orders, cause earmark_private.cause
)
returns earmark_private.decision language plpgsql stable as $$
declare
    confirmation earmark_private.decision := earmark_private.decide_to_apply(context, asked, (
        earmark_private.report_request(
            'cancelled', asked.account_id, asked.order_id, 'never sent', coalesce(asked.cancel_asked_at, context.clock),
            quantity => 0
        )
    ).report);
    after earmark_private.orders := confirmation.after;
begin
    -- An order that never left the database needs nobody's word that it is cancelled.
    after.heard := false;
    return earmark_private.new_decision(after, cause, 'applied', confirmation.reports);
end;
$$;

create or replace function earmark_private.decide_to_cancel(
    context earmark_private.config, before earmark_private.orders, reason text, caused_at timestamptz default null
)
returns earmark_private.decision language plpgsql stable as $$
declare
    after earmark_private.orders := earmark_private.with_cancel_asked(context, before, reason, caused_at);
    cause earmark_private.cause := earmark_private.new_cause('cancel_requested', detail => after.cancel_reason);
begin
    -- At a next_price venue nothing is withdrawn: a price from before the request may not be known yet.
    if before.next_price then
        return earmark_private.new_decision(after, cause, 'applied');
    end if;

    -- An amendment that nobody has claimed is withdrawn. One that the venue may have stays reserved.
    if before.pending_amend_id is not null and before.amend_overtaken is null then
        if earmark_private.is_unsent(before, 'amend') then
            after := earmark_private.without_pending_amendment(after);
            cause.quantity := before.pending_quantity;
            cause.price := before.pending_limit;
            cause.stop_price := before.pending_stop;
        else
            after.amend_overtaken := true;
        end if;
    end if;

    if before.waits_for is not null
        or earmark_private.awaits_first_report(before) and earmark_private.is_unsent(before, 'submit')
    then
        cause.event := 'withdrawn';
        return earmark_private.decide_never_sent(context, after, cause);
    end if;
    return earmark_private.new_decision(after, cause, 'applied');
end;
$$;

create or replace function earmark_private.ask_to_cancel(
    context earmark_private.config, account_id text, order_id text, reason text, caused_at timestamptz default null
)
returns boolean language plpgsql as $$
declare
    before earmark_private.orders := earmark_private.load_order(account_id, order_id);
    after earmark_private.orders := earmark_private.with_cancel_asked(context, before, reason, caused_at);
    decision earmark_private.decision;
begin
    -- One of Earmark's own cancels, for a locked account. True if it makes a new request.
    if not before.live or after is not distinct from before then
        return false;
    end if;
    decision := case
        when before.cancel_pending
            then earmark_private.new_decision(after, earmark_private.new_cause('cancel_needed', detail => reason))
        else earmark_private.decide_to_cancel(context, before, reason, caused_at)
    end;
    perform earmark_private.review_order(context, before, earmark_private.save(context, decision, before), decision);
    return not before.cancel_pending;
end;
$$;
