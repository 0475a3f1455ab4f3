-- An order's messages follow from the facts, like all else: a submit until the venue is heard, then the
-- pending amendment, then the pending cancel. A finished order has none.

create or replace function earmark_private.awaits_first_report(o earmark_private.orders)
returns boolean language sql immutable as $$
    select o.live and not o.heard and not o.adopted;
$$;

-- Which amendment or cancel the order needs answered, or null.
create or replace function earmark_private.open_request(o earmark_private.orders, kind text)
returns text language sql immutable as $$
    select case
        when not o.live then null
        when kind = 'amend' then o.pending_amend_id
        when o.cancel_pending then o.cancel_requests::text
    end;
$$;

create or replace function earmark_private.must_wait(o earmark_private.orders, kind text)
returns boolean language sql immutable as $$
    select earmark_private.awaits_first_report(o) or kind = 'cancel' and o.pending_amend_id is not null;
$$;

create or replace function earmark_private.payload_of(o earmark_private.orders, kind text)
returns jsonb language plpgsql stable as $$
declare
    payload jsonb := jsonb_build_object(
        'account_id', o.account_id, 'order_id', o.order_id, 'symbol', o.symbol, 'side', o.side,
        'quantity', o.ordered_quantity, 'limit_price', o.limit_price, 'price_cap', o.price_cap,
        'time_in_force', o.time_in_force, 'expires_at', earmark_private.iso(o.expires_at),
        'venue_options', o.venue_options, 'venue_order_id', o.venue_order_id, 'ref', o.ref,
        'previous_ref', case when kind <> 'submit' then coalesce(o.amended_ref, o.ref) end
    );
begin
    if kind = 'cancel' then
        return payload || jsonb_build_object(
            'request', o.cancel_requests, 'ref', earmark_private.cancel_ref(o.ref, o.cancel_requests)
        );
    elsif kind = 'amend' then
        return payload || jsonb_build_object(
            'amend_id', o.pending_amend_id,
            'quantity', coalesce(o.pending_quantity, o.ordered_quantity),
            'limit_price', coalesce(o.pending_limit, o.limit_price),
            'price_cap', case when o.side = 'buy' then coalesce(o.pending_limit, o.price_cap) end,
            'ref', (
                select a.ref
                from earmark_private.amendments as a
                where a.account_id = o.account_id and a.order_id = o.order_id and a.amend_id = o.pending_amend_id
            )
        );
    end if;
    return payload;
end;
$$;

create or replace function earmark_private.update_request(
    context earmark_private.config, venue text, before earmark_private.orders, after earmark_private.orders, kind text
)
returns void language plpgsql as $$
#variable_conflict use_variable
declare
    was_open text := earmark_private.open_request(before, kind);
    is_open text := earmark_private.open_request(after, kind);
    deliver_at timestamptz := case when not earmark_private.must_wait(after, kind) then context.clock end;
    payload jsonb;
begin
    if is_open is not null then
        payload := earmark_private.payload_of(after, kind);
    end if;
    if was_open = is_open then
        update earmark_private.messages as m
        set
            payload = payload,
            deliver_at = coalesce(m.deliver_at, deliver_at),
            answer_due_at = case
                when m.deliver_at is null then deliver_at + context.unanswered_incident_after else m.answer_due_at
            end
        where m.key = after.account_id and m.subject = after.order_id and m.kind = kind
            and (m.payload <> payload or m.deliver_at is null and deliver_at is not null);
        return;
    end if;

    if was_open is not null then
        perform earmark_private.remove_message(context, after.account_id, venue, after.order_id, kind);
    end if;
    if is_open is not null then
        perform earmark_private.send_message(
            context, 'account', after.account_id, venue, after.order_id, kind, payload, deliver_at,
            context.unanswered_incident_after
        );
    end if;
end;
$$;
