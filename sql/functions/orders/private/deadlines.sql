-- When an order's cancel falls due, and what the sweep does when it finds a deadline due.

create or replace function earmark_private.first_cancel_due_at(
    context earmark_private.config, o earmark_private.orders, sent_at timestamptz
)
returns timestamptz language plpgsql stable as $$
declare
    span interval := coalesce(o.deadline_after, context.market_order_deadline);  -- Release 0.1.0 stored none.
    -- A stop that the venue keeps may rest for ever, and a next_price venue may have its price only tomorrow.
    deadline timestamptz := case
        when o.limit_price is null and o.next_price is null and (o.stop_price is null or o.triggered_at is not null)
            then sent_at + span
    end;
    calendar text := case
        when context.has_instruments or o.day_ends_at is not null
            then (earmark_private.instrument_of(o.symbol)).calendar
    end;
begin
    if o.waits_for is not null then
        return earmark_private.ends_at(o);
    elsif calendar is null then
        return least(o.expires_at, deadline);
    elsif deadline is not null then
        deadline := greatest(deadline, earmark_private.after_time_in_session(calendar, sent_at, span));
    end if;
    -- A venue ends a day order itself, and has until the next session to say so.
    return least(o.expires_at, deadline, coalesce(
        (earmark_private.session_for(calendar, o.day_ends_at)).opens_at, o.day_ends_at + interval '24 hours'
    ));
end;
$$;

create or replace function earmark_private.due_through(context earmark_private.config, kind text)
returns timestamptz language sql stable as $$
    -- A deadline of this kind is due if its `since` is no later than this.
    select case kind when 'window' then context.clock - context.late_fill_window else context.clock end;
$$;

create or replace function earmark_private.decide_deadline(
    context earmark_private.config, o earmark_private.orders, kind text
)
returns earmark_private.decision language plpgsql stable as $$
declare
    due_through timestamptz := earmark_private.due_through(context, kind);
    releases boolean := earmark_private.awaits_late_fills(o) and earmark_private.late_fills_since(o) <= due_through;
begin
    -- The outcome is null if the deadline is no longer due.
    if kind = 'cancel' and earmark_private.cancel_deadline(o) <= due_through then
        return earmark_private.decide_to_cancel(
            context, o, case when earmark_private.ends_at(o) <= o.cancel_due_at then 'expired' else 'deadline' end
        );
    elsif kind = 'window' and (releases or earmark_private.window_start(o) <= due_through) then
        o.window_passed := o.window_passed or releases;
        o.missing_overdue := o.missing_overdue or (o.missing_since <= due_through) is true;
        return earmark_private.new_decision(o, outcome => 'applied', cause => earmark_private.new_cause(
            case when releases then 'released' else 'fills_overdue' end, quantity => earmark_private.unfilled(o)
        ));
    end if;
    return null;
end;
$$;

create or replace function earmark_private.note_failed_deadline(
    context earmark_private.config, account_id text, order_id text, kind text, error text
)
returns void language plpgsql as $$
#variable_conflict use_variable
declare
    failures integer;
begin
    update earmark_private.deadlines as d
    set failures = d.failures + 1, failed_at = context.clock
    where d.account_id = account_id and d.order_id = order_id and d.kind = kind
    returning d.failures into failures;
    if failures >= context.failures_before_incident then
        perform earmark_private.set_incident(
            context, 'account', account_id, order_id, 'release_failing',
            format(
                'The sweep has failed %s times to %s. What the order holds stays reserved, and the sweep keeps '
                'trying. Last error: %s',
                failures, case kind when 'window' then 'release this order' else 'ask for this order''s cancel' end,
                earmark_private.plain_text(error)
            ),
            kind
        );
    end if;
end;
$$;
