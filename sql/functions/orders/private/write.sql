-- The one writer of orders and of all that belongs to them. The accounts are locked.
--
-- Planner: each update and delete matches its first key with "= any(array[...])", which only an index probe for each
-- row can serve. A plain join that was planned while the table was small would go on reading all of it.

create or replace function earmark_private.write_commands(
    context earmark_private.config, change earmark_private.changes
)
returns boolean language plpgsql as $$
declare
    removed integer;
begin
    if change.answered is not null then
        delete from earmark_private.messages as m
        using unnest(change.answered) as c
        where m.key = any(array[c.account_id]) and m.subject = c.order_id and m.kind = c.kind and not m.overdue;
        get diagnostics removed = row_count;
        if removed < cardinality(change.answered) then
            -- The rest have an incident to close.
            perform earmark_private.remove_message(context, c.account_id, c.venue, c.order_id, c.kind)
            from unnest(change.answered) as c;
        end if;
    end if;
    if change.sent is not null then
        insert into earmark_private.messages (
            owner_kind, key, subject, kind, channel, created_at, deliver_at, leased_until, answer_due_at
        )
        select
            'account', c.account_id, c.order_id, c.kind, c.venue, context.clock,
            c.deliver_at, c.leased_until,
            case
                when c.may_wait is null then coalesce(c.leased_until, c.deliver_at) + context.unanswered_incident_after
            end
        from unnest(change.sent) as c
        where earmark_private.waking(c.venue) is not null;  -- Planner: in the list above, it would cost a subquery.
    end if;
    if change.rescheduled is not null then
        -- A message that may leave already, or has left, is not put off, unless it is never to leave again.
        update earmark_private.messages as m
        set
            deliver_at = c.deliver_at,
            answer_due_at = coalesce(c.deliver_at + context.unanswered_incident_after, m.answer_due_at)
        from unnest(change.rescheduled) as c
        where m.key = any(array[c.account_id]) and m.subject = c.order_id and m.kind = c.kind
            and (c.deliver_at is null or m.deliver_at is null or m.claimed_at is null and m.deliver_at > c.deliver_at);
    end if;
    return true;
end;
$$;

create or replace function earmark_private.write_deadlines(
    context earmark_private.config, change earmark_private.changes
)
returns boolean language plpgsql as $$
declare
    failing earmark_private.deadlines[];
begin
    if change.ended_deadlines is not null then
        with ended as (
            delete from earmark_private.deadlines as d
            using unnest(change.ended_deadlines) as e
            where d.account_id = any(array[e.account_id]) and d.order_id = e.order_id and d.kind = e.kind
            returning case when d.failures > 0 then d end as failed
        )

        select array_agg(e.failed) filter (where (e.failed).kind is not null) into failing from ended as e;
    end if;
    if failing is not null then
        perform earmark_private.set_incident(
            context, 'account', f.account_id, f.order_id, 'release_failing', null, f.kind
        )
        from unnest(failing) as f;
    end if;
    if change.deadlines is not null then
        insert into earmark_private.deadlines (account_id, order_id, kind, since)
        select d.account_id, d.order_id, d.kind, d.since from unnest(change.deadlines) as d;
    end if;
    return true;
end;
$$;

create or replace function earmark_private.write_changes(
    context earmark_private.config, change earmark_private.changes, routine earmark_private.orders default null
)
returns boolean language plpgsql as $$
declare
    done boolean;  -- Speed: an assignment calls a function for a third of what PERFORM costs.
begin
    -- `routine` is the change's one order, if it is only acknowledged, or filled with no correction and nothing held.
    -- A column that a step can change must be named below or in write_conditions: the pgTAP tests check each write.
    if change.new_orders is not null then
        insert into earmark_private.orders select * from unnest(change.new_orders);
    end if;
    if routine.version is not null then
        update earmark_private.orders as stored
        set
            version = routine.version, state = routine.state, live = routine.live, heard = routine.heard,
            reserved = routine.reserved, reserved_quantity = routine.reserved_quantity,
            filled_quantity = routine.filled_quantity, notional = routine.notional, spent = routine.spent,
            venue_order_id = routine.venue_order_id, fee_quantity = routine.fee_quantity,
            booked_after_cancel = routine.booked_after_cancel, booked_beyond_limit = routine.booked_beyond_limit,
            booked_off_value = routine.booked_off_value
        where stored.account_id = routine.account_id and stored.order_id = routine.order_id;
    elsif change.orders is not null then
        update earmark_private.orders as stored
        set
            version = o.version, state = o.state, live = o.live,
            reserved = o.reserved, reserved_quantity = o.reserved_quantity,
            filled_quantity = o.filled_quantity, notional = o.notional, spent = o.spent,
            heard = o.heard, rejected = o.rejected, corrected = o.corrected, held_count = o.held_count,
            venue_order_id = o.venue_order_id, end_reason = o.end_reason,
            cancel_requests = o.cancel_requests, cancel_pending = o.cancel_pending, cancel_reason = o.cancel_reason,
            cancel_due_at = o.cancel_due_at, cancelled_at = o.cancelled_at, cancel_received_at = o.cancel_received_at,
            window_passed = o.window_passed, cancel_total = o.cancel_total, cancel_ceiling = o.cancel_ceiling,
            status_total = o.status_total, totals_moved_by = o.totals_moved_by, missing_since = o.missing_since,
            missing_overdue = o.missing_overdue, excused_quantity = o.excused_quantity,
            accepted_quantity = o.accepted_quantity, booked_after_cancel = o.booked_after_cancel,
            booked_beyond_limit = o.booked_beyond_limit,
            amended = o.amended, ordered_quantity = o.ordered_quantity, limit_price = o.limit_price,
            price_cap = o.price_cap, loosest_limit = o.loosest_limit, amended_ref = o.amended_ref,
            pending_amend_id = o.pending_amend_id, pending_quantity = o.pending_quantity,
            pending_limit = o.pending_limit, amend_overtaken = o.amend_overtaken,
            splits = o.splits, split_excess = o.split_excess,
            fee_quantity = o.fee_quantity, booked_off_value = o.booked_off_value
        from unnest(change.orders) as o
        where stored.account_id = any(array[o.account_id]) and stored.order_id = o.order_id;
    end if;
    if change.steps is not null then
        -- A step that was decided on an outdated order has a version that is taken, and is refused here.
        insert into earmark_private.steps select * from unnest(change.steps);
    end if;
    if change.amendments is not null then
        insert into earmark_private.amendments select * from unnest(change.amendments);
    end if;
    if change.new_reports is not null then
        insert into earmark_private.reports select * from unnest(change.new_reports);
    end if;
    if change.reports is not null then
        -- What the venue said changes only for a repeat with an earlier time or a value, and between a fill's copies.
        update earmark_private.reports as stored
        set
            status = r.status, objection = r.objection, objection_detail = r.objection_detail, unmatched = r.unmatched,
            time_accepted = r.time_accepted, price_accepted = r.price_accepted, corrected_fill_id = r.corrected_fill_id,
            symbol = r.symbol, booked_quantity = r.booked_quantity, booked_price = r.booked_price,
            booked_fee = r.booked_fee, booked_value = r.booked_value, booked_fee_quantity = r.booked_fee_quantity,
            venue_time = r.venue_time, quantity = r.quantity, price = r.price, fee = r.fee, value = r.value,
            fee_quantity = r.fee_quantity
        from unnest(change.reports) as r
        where stored.account_id = any(array[r.account_id]) and stored.order_id = r.order_id and stored.kind = r.kind
            and stored.report_id = r.report_id and stored.variant = r.variant;
    end if;
    if change.accounts is not null then
        done := earmark_private.write_balances(
            context, change.accounts, change.positions, change.checkpoints, change.short_account_id
        );
    end if;
    if coalesce(change.answered, change.sent, change.rescheduled) is not null then
        done := earmark_private.write_commands(context, change);
    end if;
    if coalesce(change.ended_deadlines, change.deadlines) is not null then
        done := earmark_private.write_deadlines(context, change);
    end if;
    if coalesce(change.has_conditions, change.reopened is not null) or context.subscribed_to_orders or context.has_halts
        or context.has_statements or context.has_order_steps
    then
        done := earmark_private.tell_others(context, change);
    end if;
    return true;
end;
$$;
