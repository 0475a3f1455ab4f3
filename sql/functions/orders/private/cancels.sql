create or replace function earmark_private.request_cancel(
    context earmark_private.config, account earmark_private.accounts, before earmark_private.orders, reason text
)
returns earmark_private.orders language plpgsql as $$
declare
    after earmark_private.orders := before;
    confirmation earmark_private.reports;
    cause earmark_private.cause;
begin
    after.cancel_requests := before.cancel_requests + 1;
    after.cancel_pending := true;
    after.cancel_reason := reason;
    cause.event := 'cancel_requested';
    cause.detail := reason;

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
    if earmark_private.awaits_first_report(before) then
        perform from earmark_private.messages as m
        where m.key = before.account_id and m.subject = before.order_id and m.kind = 'submit' and m.attempt = 0;
        if found then
            confirmation := earmark_private.new_report('cancelled', before.account_id, before.order_id);
            confirmation.report_id := 'never sent';
            confirmation.venue_time := context.clock;
            confirmation.quantity := 0;
            confirmation.booked_quantity := 0;
            perform earmark_private.store_report(context, confirmation, 'applied');
            after := earmark_private.with_report(context, after, confirmation);
            cause.event := 'withdrawn';
        end if;
    end if;
    return earmark_private.settle(context, account, before, after, cause);
end;
$$;
