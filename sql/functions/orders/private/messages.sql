-- An order's messages follow from the facts, like all else: a submit until the venue is heard, then the
-- pending amendment, then, once that is answered or its lease is over, the pending cancel.
-- A finished order has none.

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

create or replace function earmark_private.is_unsent(o earmark_private.orders, kind text)
returns boolean language sql stable as $$
    -- Is this message in the outbox, and certain never to have left it?
    select exists (
        select from earmark_private.messages as m
        where m.key = o.account_id and m.subject = o.order_id and m.kind = $2
            and m.attempt = 0 and m.leased_until is null
    );
$$;

create or replace function earmark_private.earliest_delivery(
    context earmark_private.config, o earmark_private.orders, kind text
)
returns timestamptz language plpgsql stable as $$
begin
    -- Null: not before the submit is answered, or, for an amendment that a cancel has overtaken, never.
    if earmark_private.awaits_first_report(o) or kind = 'amend' and o.amend_overtaken then
        return null;
    elsif kind = 'cancel' and o.amend_overtaken then
        -- postpone() moves this along with the lease.
        return greatest(context.clock, (
            select m.leased_until from earmark_private.messages as m
            where m.key = o.account_id and m.subject = o.order_id and m.kind = 'amend'
        ));
    end if;
    return context.clock;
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
    deliver_at timestamptz := earmark_private.earliest_delivery(context, after, kind);
begin
    if was_open = is_open then
        if deliver_at is not null then
            -- Its wait may be over: behind the submit, or behind an amendment's lease.
            update earmark_private.messages as m
            set deliver_at = deliver_at, answer_due_at = deliver_at + context.unanswered_incident_after
            where m.key = after.account_id and m.subject = after.order_id and m.kind = kind
                and (m.deliver_at is null or m.claimed_at is null and m.deliver_at > deliver_at) is true;
        elsif kind = 'amend' and after.amend_overtaken and before.amend_overtaken is null then
            -- It stays in the outbox, and so opens an incident if it is never answered.
            update earmark_private.messages as m
            set deliver_at = null
            where m.key = after.account_id and m.subject = after.order_id and m.kind = kind;
        end if;
        return;
    end if;

    if was_open is not null then
        perform earmark_private.remove_message(context, after.account_id, venue, after.order_id, kind);
    end if;
    if is_open is not null then
        perform earmark_private.send_message(
            context, 'account', after.account_id, venue, after.order_id, kind, null, deliver_at,
            context.unanswered_incident_after
        );
        if not before.live then
            -- The order is live again, and this request may have left before it finished.
            update earmark_private.messages as m
            set leased_until = context.clock, answer_due_at = context.clock + context.unanswered_incident_after
            where m.key = after.account_id and m.subject = after.order_id and m.kind = kind;
        end if;
    end if;
end;
$$;
