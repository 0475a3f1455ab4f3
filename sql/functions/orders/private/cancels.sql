create or replace function earmark_private.decide_to_cancel(
    context earmark_private.config, before earmark_private.orders, reason text
)
returns earmark_private.decision language plpgsql stable as $$
declare
    after earmark_private.orders := before;
    cause earmark_private.cause := earmark_private.new_cause('cancel_requested', detail => reason);
    confirmation earmark_private.decision;
begin
    after.cancel_requests := before.cancel_requests + 1;
    after.cancel_pending := true;
    after.cancel_reason := reason;

    -- An amendment that nobody has claimed is withdrawn. One that the venue may have stays reserved.
    if before.pending_amend_id is not null and before.amend_overtaken is null then
        if earmark_private.is_unsent(before, 'amend') then
            after := earmark_private.without_pending_amendment(after);
            cause.quantity := before.pending_quantity;
            cause.price := before.pending_limit;
        else
            after.amend_overtaken := true;
        end if;
    end if;

    -- An order that never left the database needs nobody's word that it is cancelled.
    if earmark_private.awaits_first_report(before) and earmark_private.is_unsent(before, 'submit') then
        confirmation := earmark_private.decide_to_apply(context, after, (earmark_private.report_request(
            'cancelled', before.account_id, before.order_id, 'never sent', context.clock, quantity => 0
        )).report);
        after := confirmation.after;
        after.heard := false;
        cause.event := 'withdrawn';
    end if;
    return earmark_private.new_decision(after, cause, 'applied', confirmation.reports);
end;
$$;
