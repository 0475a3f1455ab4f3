-- What a step sets going outside the books: messages to the venue, deadlines, and events.

create or replace function earmark_private.announce_order(
    context earmark_private.config, before earmark_private.orders, after earmark_private.orders,
    cause earmark_private.cause
)
returns void language plpgsql as $$
declare
    shown earmark.orders := earmark_private.shown_order(after);
    payload jsonb := to_jsonb(shown) - '{placed_at,release_due_at,expires_at,waiting_for,needs_attention}'::text[];
begin
    if cause.event in ('fill', 'correction') then
        perform earmark_private.emit_event(context, 'order.fill', after.account_id, payload || jsonb_build_object(
            'fill_id', cause.detail, 'fill_quantity', cause.quantity, 'fill_price', cause.price,
            'correction', cause.event = 'correction', 'venue_time', earmark_private.iso(cause.venue_time)
        ));
    end if;
    if after.state is distinct from before.state then
        perform earmark_private.emit_event(context, 'order.' || after.state, after.account_id, payload);
    end if;
end;
$$;

-- Has this order a message or a deadline? Most steps of most orders can be spared the look.
create or replace function earmark_private.has_errands(o earmark_private.orders)
returns boolean language sql immutable as $$
    select not o.heard or o.cancel_pending or o.pending_amend_id is not null
        or coalesce(o.cancel_due_at, o.cancelled_at, o.missing_since) is not null;
$$;

create or replace function earmark_private.follow_up(
    context earmark_private.config, venue text, before earmark_private.orders, after earmark_private.orders,
    cause earmark_private.cause
)
returns void language plpgsql as $$
begin
    if earmark_private.awaits_first_report(after) and before.version = 0 then
        perform earmark_private.send_message(
            context, 'account', after.account_id, venue, after.order_id, 'submit', null, context.clock,
            context.unanswered_incident_after
        );
    elsif earmark_private.awaits_first_report(before) and not earmark_private.awaits_first_report(after) then
        perform earmark_private.remove_message(context, after.account_id, venue, after.order_id, 'submit');
    end if;
    if coalesce(before.pending_amend_id, after.pending_amend_id) is not null then
        perform earmark_private.update_request(context, venue, before, after, 'amend');
    end if;
    if before.cancel_pending or after.cancel_pending then
        perform earmark_private.update_request(context, venue, before, after, 'cancel');
    end if;
    if coalesce(
        before.cancel_due_at, after.cancel_due_at, after.cancelled_at, before.missing_since, after.missing_since
    ) is not null then
        perform earmark_private.update_deadlines(context, before, after);
    end if;
    if context.subscribed_to_orders then
        perform earmark_private.announce_order(context, before, after, cause);
    end if;
end;
$$;
