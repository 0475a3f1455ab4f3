-- An order's messages follow from the facts, like all else: a submit until the venue is heard, then the
-- pending amendment, then, once that is answered or its lease is over, the pending cancel.
-- A finished order has none, and one that is held back has no submit.

create or replace function earmark_private.awaits_first_report(o earmark_private.orders)
returns boolean language sql immutable as $$
    select o.live and not o.heard and not o.adopted and o.waits_for is null;
$$;

create or replace function earmark_private.open_request(o earmark_private.orders, kind text)
returns text language sql immutable as $$
    -- Which amendment or cancel the order needs answered, or null.
    select case
        when not o.live then null
        when kind = 'amend' then o.pending_amend_id
        when o.cancel_pending then o.cancel_requests::text
    end;
$$;

create or replace function earmark_private.is_unsent(o earmark_private.orders, kind text)
returns boolean language plpgsql stable as $$
#variable_conflict use_variable
begin
    -- Is this message in the outbox, and certain never to have left it?
    return exists (
        select from earmark_private.messages as m
        where m.key = o.account_id and m.subject = o.order_id and m.kind = kind
            and m.attempt = 0 and m.leased_until is null
    );
end;
$$;

create or replace function earmark_private.earliest_delivery(
    context earmark_private.config, o earmark_private.orders, kind text
)
returns timestamptz language plpgsql stable as $$
begin
    -- Null: not before the submit is answered, or, for an amendment that a cancel has overtaken, never.
    if o.next_price then
        return context.clock;  -- That venue puts requests in order itself, by when they were made.
    end if;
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

create or replace function earmark_private.request_changes(
    context earmark_private.config, venue text, before earmark_private.orders, after earmark_private.orders
)
returns earmark_private.changes language plpgsql stable as $$
declare
    change earmark_private.changes;
    kind text;
    was_open text;
    command earmark_private.command;
begin
    -- What a step does to the order's amend and cancel messages.
    foreach kind in array array['amend', 'cancel'] loop
        was_open := earmark_private.open_request(before, kind);
        command := earmark_private.new_command(
            after.account_id, after.order_id, kind, earmark_private.open_request(after, kind), venue
        );
        if was_open is not null and was_open is distinct from command.request then
            change.answered := change.answered
                || earmark_private.new_command(after.account_id, after.order_id, kind, was_open, venue);
        end if;
        continue when command.request is null;

        command.deliver_at := earmark_private.earliest_delivery(context, after, kind);
        if was_open is distinct from command.request then
            -- If the order is live again, this request may have left before it finished.
            command.leased_until := case when not before.live then context.clock end;
            command.may_wait := after.next_price;  -- for a close
            change.sent := change.sent || command;
        elsif command.deliver_at is not null or after.amend_overtaken and before.amend_overtaken is null then
            -- Its wait may be over. Or it is overtaken, and stays only to open an incident if it is never answered.
            change.rescheduled := change.rescheduled || command;
        end if;
    end loop;
    return change;
end;
$$;
