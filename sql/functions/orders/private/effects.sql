-- From a decision to all that it writes. Nothing here writes, so the effects of many can be gathered first.

create or replace function earmark_private.events_of(
    before earmark_private.orders, after earmark_private.orders, cause earmark_private.cause
)
returns earmark_private.order_event[] language sql stable as $$
    select array_agg((after.account_id, after.order_id, e.topic, e.details)::earmark_private.order_event)
    from (
        select 'order.fill' as topic, jsonb_build_object(
            'fill_id', cause.detail, 'fill_quantity', cause.quantity, 'fill_price', cause.price,
            'correction', cause.event = 'correction', 'venue_time', earmark_private.iso(cause.venue_time)
        ) as details
        where cause.event in ('fill', 'correction')
        union all
        select 'order.' || after.state, '{}' where after.state is distinct from before.state
    ) as e;
$$;

create or replace function earmark_private.may_have_deadlines(
    before earmark_private.orders, after earmark_private.orders
)
returns boolean language sql immutable as $$
    select coalesce(
        before.cancel_due_at, after.cancel_due_at, after.cancelled_at, before.missing_since, after.missing_since
    ) is not null;
$$;

create or replace function earmark_private.may_have_requests(
    before earmark_private.orders, after earmark_private.orders
)
returns boolean language sql immutable as $$
    select before.cancel_pending or after.cancel_pending
        or coalesce(before.pending_amend_id, after.pending_amend_id) is not null;
$$;

create or replace function earmark_private.follow_ups(
    context earmark_private.config, venue text, before earmark_private.orders, after earmark_private.orders
)
returns earmark_private.changes language plpgsql stable as $$
declare
    change earmark_private.changes;
    kind text;
    deadline earmark_private.deadline;
    since timestamptz;
begin
    -- The requests and deadlines that a step ends and begins.
    if earmark_private.may_have_requests(before, after) then
        change := earmark_private.request_changes(context, venue, before, after);
    end if;
    if earmark_private.may_have_deadlines(before, after) then
        foreach kind in array array['cancel', 'window'] loop
            deadline.since := earmark_private.deadline_of(before, kind);
            since := earmark_private.deadline_of(after, kind);
            continue when since is not distinct from deadline.since;
            deadline.account_id := after.account_id;
            deadline.order_id := after.order_id;
            deadline.kind := kind;
            if deadline.since is not null then
                change.ended_deadlines := change.ended_deadlines || deadline;
            end if;
            if since is not null then
                deadline.since := since;
                change.deadlines := change.deadlines || deadline;
            end if;
        end loop;
    end if;
    return change;
end;
$$;

create or replace function earmark_private.counted(account earmark_private.accounts, state text, orders integer)
returns earmark_private.accounts language plpgsql immutable as $$
begin
    if state = 'filled' then
        account.filled_orders := account.filled_orders + orders;
    elsif state = 'cancelled' then
        account.cancelled_orders := account.cancelled_orders + orders;
    else
        account.rejected_orders := account.rejected_orders + orders;
    end if;
    return account;
end;
$$;

create or replace function earmark_private.effects_of(
    context earmark_private.config, decision earmark_private.decision, before earmark_private.orders,
    account earmark_private.accounts, holding earmark_private.positions
)
returns earmark_private.changes language plpgsql stable as $$
declare
    after earmark_private.orders := earmark_private.derived(decision.after);
    cause earmark_private.cause := decision.cause;
    step earmark_private.steps;
    needs_submit boolean;
    submit earmark_private.command;
    report earmark_private.reports;
    change earmark_private.changes;
    moved earmark_private.positions;
begin
    -- One step of an order, or none if the decision only stores. A new order's `before` has version 0.
    -- A null `holding` is loaded if shares move. Speed: this is one function, because each call copies the rows.
    if (earmark_private.may_have_requests(before, after) or earmark_private.may_have_deadlines(before, after))
        and after.version is not null
    then
        change := earmark_private.follow_ups(context, account.venue, before, after);
    end if;
    if decision.reports is not null then
        foreach report in array decision.reports loop
            if report.received_at is null then
                report.received_at := context.clock;
                change.new_reports := array[report];  -- A decision is about one report at most that is new.
            else
                change.reports := change.reports || report;
            end if;
        end loop;
    end if;
    if after.version is null then
        -- With no step, the account is written although it does not change. Above READ COMMITTED a lock alone would
        -- not tell a later transaction that its snapshot misses these rows.
        change.amendments := case when (decision.amendment).ref is not null then array[decision.amendment] end;
        change.accounts := array[account];
        return change;
    elsif context.subscribed_to_orders then
        change.events := earmark_private.events_of(before, after, cause);
    end if;

    -- The submit, which is in the outbox until the venue is heard.
    if not before.heard then
        needs_submit := earmark_private.awaits_first_report(after);
        if needs_submit <> earmark_private.awaits_first_report(before) then
            submit := earmark_private.new_command(
                after.account_id, after.order_id, 'submit', '', account.venue, context.clock
            );
            if needs_submit then
                change.sent := submit || change.sent;
            else
                change.answered := submit || change.answered;
            end if;
        end if;
    end if;

    -- The account: its cash, and its counts of finished orders.
    step.reserved_change := nullif(after.reserved - before.reserved, 0);
    step.spent_change := nullif(after.spent - before.spent, 0);
    if coalesce(step.reserved_change, step.spent_change) is not null then
        change.short_account_id := case when earmark_private.lacks_cash(account) then account.account_id end;
        account := earmark_private.with_entry(account, 0, step.spent_change, step.reserved_change);
        step.entry_id := account.entries;
    end if;
    if before.state is distinct from after.state then
        if not before.live and before.version > 0 then
            account := earmark_private.counted(account, before.state, -1);
            change.reopened := case when after.live then array[after] end;
        end if;
        if not after.live then
            account := earmark_private.counted(account, after.state, 1);
        end if;
    end if;

    -- The position.
    if cause.traded_at is not null or after.reserved_quantity <> before.reserved_quantity then
        if holding.symbol is null then
            holding := earmark_private.load_position(after.account_id, after.symbol);
        end if;
        moved := earmark_private.with_shares(
            holding, after.reserved_quantity - before.reserved_quantity, cause.traded_at, cause.trades,
            case after.side when 'buy' then 1 else -1 end * (after.filled_quantity - before.filled_quantity)
            - coalesce(after.fee_quantity, 0) + coalesce(before.fee_quantity, 0),
            coalesce(step.spent_change, 0), after.placed_at
        );
        change.positions := array[moved];
        if moved.trades % earmark_private.trades_per_checkpoint() = 0 then  -- Speed: spares most trades the rest.
            change.checkpoints := earmark_private.checkpoints_between(holding, moved);
        end if;
        if earmark_private.lacks_shares(holding) or earmark_private.lacks_shares(moved)
            or earmark_private.needs_replay(moved)
        then
            change.short_account_id := account.account_id;
        end if;
    end if;
    if step.entry_id is not null or change.positions is not null or not (before.live and after.live) then
        change.accounts := array[account];
    end if;
    step.available := earmark_private.net_cash(account.funded, account.spent, account.reserved);
    if step.available < 0 then
        step.available := 0;
        change.short_account_id := account.account_id;
    end if;

    -- The step, and the order's new version.
    step.account_id := after.account_id;
    step.order_id := after.order_id;
    step.version := after.version;
    step.received_at := context.clock;
    step.event := cause.event;
    step.venue_time := cause.venue_time;
    step.quantity := cause.quantity;
    step.price := cause.price;
    step.detail := cause.detail;
    step.explanation := cause.explanation;
    step.filled_quantity := nullif(after.filled_quantity, 0);
    step.reserved_quantity := nullif(after.reserved_quantity, 0);
    if earmark_private.is_conditional(after) or after.next_price then
        step.stop_price := cause.stop_price;
        change.has_conditions := true;
    end if;
    if before.version = 0 then
        step.ref := cause.ref;
        change.new_orders := array[after];
    else
        change.orders := array[after];
    end if;
    change.steps := array[step];
    return change;
end;
$$;
