-- Keeping an order's deadlines, and acting on them when the sweep finds them due.

create or replace function earmark_private.move_deadline(
    context earmark_private.config, o earmark_private.orders, kind text, was timestamptz, since timestamptz
)
returns void language plpgsql as $$
#variable_conflict use_variable
declare
    failures integer;
begin
    if was is not null then
        delete from earmark_private.deadlines as d
        where d.account_id = o.account_id and d.order_id = o.order_id and d.kind = kind
        returning d.failures into failures;
    end if;
    if failures > 0 then
        perform earmark_private.set_incident(
            context, 'account', o.account_id, o.order_id, 'release_failing', null, kind
        );
    end if;
    if since is not null then
        insert into earmark_private.deadlines (account_id, order_id, kind, since)
        values (o.account_id, o.order_id, kind, since);
    end if;
end;
$$;

create or replace function earmark_private.update_deadlines(
    context earmark_private.config, before earmark_private.orders, after earmark_private.orders
)
returns void language plpgsql as $$
begin
    if earmark_private.cancel_deadline(before) is distinct from earmark_private.cancel_deadline(after) then
        perform earmark_private.move_deadline(
            context, after, 'cancel', earmark_private.cancel_deadline(before), earmark_private.cancel_deadline(after)
        );
    end if;
    if earmark_private.window_start(before) is distinct from earmark_private.window_start(after) then
        perform earmark_private.move_deadline(
            context, after, 'window', earmark_private.window_start(before), earmark_private.window_start(after)
        );
    end if;
end;
$$;

-- A deadline of this kind is due if its `since` is no later than this.
create or replace function earmark_private.due_through(context earmark_private.config, kind text)
returns timestamptz language sql stable as $$
    select case kind when 'window' then context.clock - context.late_fill_window else context.clock end;
$$;

-- The order once the sweep has noted which of its windows have passed.
create or replace function earmark_private.past_window(context earmark_private.config, o earmark_private.orders)
returns earmark_private.orders language plpgsql stable as $$
declare
    due_through timestamptz := earmark_private.due_through(context, 'window');
begin
    if o.missing_since <= due_through then
        o.missing_overdue := true;
    end if;
    if earmark_private.awaits_late_fills(o) and earmark_private.late_fills_since(o) <= due_through then
        o.window_passed := true;
    end if;
    return o;
end;
$$;

create or replace function earmark_private.window_cause(before earmark_private.orders, after earmark_private.orders)
returns earmark_private.cause language sql immutable as $$
    select (
        case when after.window_passed and not before.window_passed then 'released' else 'fills_overdue' end,
        null, earmark_private.unfilled(before), null, null, null
    )::earmark_private.cause;
$$;

-- False if the deadline is no longer due.
create or replace function earmark_private.meet_deadline(
    context earmark_private.config, account_id text, order_id text, kind text
)
returns boolean language plpgsql as $$
declare
    account earmark_private.accounts := earmark_private.lock_account(account_id);
    before earmark_private.orders := earmark_private.load_order(account_id, order_id);
    after earmark_private.orders;
begin
    if kind = 'cancel' and earmark_private.cancel_deadline(before) <= earmark_private.due_through(context, kind) then
        perform earmark_private.request_cancel(
            context, account, before,
            case when before.expires_at <= before.cancel_due_at then 'expired' else 'deadline' end
        );
    elsif kind = 'window' and earmark_private.window_start(before) <= earmark_private.due_through(context, kind) then
        after := earmark_private.past_window(context, before);
        perform earmark_private.settle(context, account, before, after, earmark_private.window_cause(before, after));
    else
        return false;
    end if;
    return true;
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
