-- Keeping a watch for each order that needs one, and giving it its turn. The account is locked throughout.

create or replace function earmark_paper.aimed(w earmark_paper.watches, o earmark_private.orders)
returns earmark_paper.watches language plpgsql immutable as $$
begin
    -- Sets which prices the order waits for. A stop sale waits for those that a limit buy would.
    w.tried_through := greatest(w.tried_through, coalesce(o.prices_after, o.placed_at));
    if o.waits_for = 'price' then
        w.side := case o.side when 'buy' then 'sell' else 'buy' end;
        w.reach := earmark_paper.reach(w.side, o.stop_price);
    elsif o.waits_for is null and o.heard then
        w.side := o.side;
        w.reach := earmark_paper.reach(w.side, case when o.time_in_force not in ('ioc', 'fok') then o.limit_price end);
    else
        w.reach := null;
    end if;
    return w;
end;
$$;

create or replace function earmark_paper.may_report_late(account text)
returns boolean language plpgsql stable as $$
begin
    return (earmark_paper.current_conditions()).delay > interval '0' or exists (
        select from earmark_private.accounts as a
        where a.account_id = account collate "C" and not earmark_private.is_paper_venue(a.venue)
    );
end;
$$;

create or replace function earmark_paper.needs_watch(o earmark_private.orders)
returns boolean language sql stable as $$
    -- An order that was adopted, or has a venue_order_id, lives elsewhere. A stop that waits for its parent has a watch
    -- only to keep the prices, in case the parent's end is reported late.
    select o.live and case
        when o.next_price then not o.adopted and o.venue_order_id is null
        when o.waits_for = 'parent' then earmark_paper.may_report_late(o.account_id)
        else o.waits_for is not distinct from 'price'
    end;
$$;

create or replace function earmark_paper.note_order(o earmark_private.orders)
returns void language plpgsql as $$
declare
    w earmark_paper.watches;
    clock timestamptz;
begin
    -- The engine calls this after each step of a stop, and of an order on a next_price venue.
    if not earmark_paper.needs_watch(o) then
        delete from earmark_paper.watches as x where x.account_id = o.account_id and x.order_id = o.order_id;
        return;
    end if;

    perform earmark_paper.keep_live_prices(o.symbol);
    if o.next_price then
        -- Its turn works out the rest. One that a bust has opened again waits for a price that is still to come.
        clock := earmark.clock();
        w.wake_at := clock;
        w.event_at := '-infinity';
        w.tried_through := case when o.heard then clock else o.placed_at end;
    else
        w := earmark_paper.aimed(w, o);
        perform earmark_paper.note_change(o.symbol, since => w.tried_through);
    end if;
    insert into earmark_paper.watches as x (
        account_id, order_id, venue, symbol, ordinal, next_price, tried_through, wake_at, event_at, side, reach
    )
    select
        o.account_id, o.order_id, a.venue, o.symbol, o.ordinal, o.next_price is true, w.tried_through, w.wake_at,
        w.event_at, w.side, w.reach
    from earmark_private.accounts as a
    where a.account_id = o.account_id
    on conflict on constraint watches_pkey do update
    set
        tried_through = case when x.next_price then x.tried_through else excluded.tried_through end,
        wake_at = excluded.wake_at, event_at = excluded.event_at, awaited_close = null,
        side = excluded.side, reach = excluded.reach;
end;
$$;

create or replace function earmark_paper.store_watch(w earmark_paper.watches)
returns void language plpgsql as $$
begin
    update earmark_paper.watches as x
    set
        tried_through = w.tried_through, wake_at = w.wake_at, event_at = w.event_at, event_rank = w.event_rank,
        awaited_close = w.awaited_close, halted_until = w.halted_until, side = w.side, reach = w.reach,
        passes_pause = false, failed_at = null, last_error = null
    where x.account_id = w.account_id and x.order_id = w.order_id;
    if w.reach is not null then
        perform earmark_paper.note_change(w.symbol, since => w.tried_through);
    end if;
end;
$$;

create or replace function earmark_paper.action_ends_at(context earmark_private.config, o earmark_private.orders)
returns timestamptz language sql stable as $$
    -- From then on the prices are of other shares than the order's.
    select case when context.actions_version > 0 then earmark_private.ended_by_action_at(o.symbol, o.placed_at) end;
$$;

create or replace function earmark_paper.try_stop(context earmark_private.config, w earmark_paper.watches)
returns void language plpgsql as $$
declare
    reached earmark_paper.event := earmark_paper.first_price(w, context.clock);
    o earmark_private.orders := earmark_private.on_its_calendar(earmark_private.load_order(w.account_id, w.order_id));
    ends_at timestamptz := earmark_paper.action_ends_at(context, o);
begin
    -- The engine may find the price too late for the order, which it is then about to cancel.
    if reached.at < coalesce(ends_at, 'infinity') then
        if earmark_private.trigger_stop(context, w.account_id, w.order_id, reached.at, reached.price) then
            return;
        end if;
    end if;
    w.tried_through := coalesce(reached.at, w.tried_through);
    perform earmark_paper.store_watch(w);
end;
$$;

create or replace function earmark_paper.catch_up_stop(context earmark_private.config, account_id text, order_id text)
returns void language plpgsql as $$
#variable_conflict use_variable
begin
    -- The engine calls this before it changes a stop's terms, so that a price which the sweep has yet to see meets the
    -- terms of its time. On a next_price venue an amendment waits for those prices anyway.
    perform earmark_paper.try_stop(context, w)
    from earmark_paper.watches as w
    where w.account_id = account_id collate "C" and w.order_id = order_id collate "C" and not w.next_price;
end;
$$;

create or replace function earmark_paper.is_due(w earmark_paper.watches, clock timestamptz)
returns boolean language sql stable as $$
    select case
        when w.failed_at is not null or w.wake_at <= clock then true
        when w.awaited_close is not null and not earmark_paper.is_missing(w.symbol, w.awaited_close, clock) then true
        else (earmark_paper.first_price(w, clock)).at is not null
    end;
$$;

create or replace function earmark_paper.take_watch_turn(
    context earmark_private.config, account_id text, order_id text
)
returns boolean language plpgsql as $$
#variable_conflict use_variable
declare
    w earmark_paper.watches;
begin
    -- Returns false if there was nothing to do after all.
    select * into w
    from earmark_paper.watches as x
    where x.account_id = account_id collate "C" and x.order_id = order_id collate "C";
    if not found then
        return false;
    elsif not earmark_paper.is_due(w, context.clock) then
        return false;
    elsif not w.next_price then
        perform earmark_paper.try_stop(context, w);
    elsif w.venue = any(earmark_paper.paused_venues()) then
        perform earmark_paper.wait_out_pause(context, w);
    else
        perform earmark_paper.play(context, w);
    end if;
    return true;
end;
$$;
