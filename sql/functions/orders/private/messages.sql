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

create or replace function earmark_private.update_request(
    context earmark_private.config, venue text, before earmark_private.orders, after earmark_private.orders, kind text
)
returns void language plpgsql as $$
#variable_conflict use_variable
declare
    was_open text := earmark_private.open_request(before, kind);
    is_open text := earmark_private.open_request(after, kind);
    deliver_at timestamptz := case when not earmark_private.must_wait(after, kind) then context.clock end;
begin
    if was_open = is_open then
        if deliver_at is not null then
            update earmark_private.messages as m
            set deliver_at = deliver_at, answer_due_at = deliver_at + context.unanswered_incident_after
            where m.key = after.account_id and m.subject = after.order_id and m.kind = kind and m.deliver_at is null;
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
    end if;
end;
$$;
