-- A turn on a next_price venue. An account's events go in time order, because one can release, cancel or resize another
-- order. Its watches that have an event_at are the queue, and each step of an order puts that order back at its head.

create or replace function earmark_paper.queued(w earmark_paper.watches, event earmark_paper.event, clock timestamptz)
returns earmark_paper.watches language plpgsql immutable as $$
begin
    w.event_at := coalesce(event.at, '-infinity');
    w.event_rank := coalesce(earmark_paper.event_rank(event.kind), 0);
    w.wake_at := clock;
    w.awaited_close := null;
    w.reach := null;
    return w;
end;
$$;

create or replace function earmark_paper.at_rest(
    context earmark_private.config, w earmark_paper.watches, event earmark_paper.event, missing_close timestamptz
)
returns earmark_paper.watches language plpgsql stable set enable_sort = off as $$
#variable_conflict use_variable
declare
    calendar text := (earmark_private.instrument_of(w.symbol)).calendar;
begin
    -- A watch whose next event cannot happen yet. It has tried every session before the missing close, so one that the
    -- venue has stopped waiting for is passed for good. It wakes when the next wait would be over.
    if w.reach is not null then
        w.tried_through := greatest(w.tried_through, (
            select s.closes_at from earmark_private.sessions as s
            where s.calendar = calendar collate "C"
                and s.closes_at <= coalesce(missing_close - interval '1 microsecond', context.clock)
            order by s.closes_at desc
            limit 1
        ));
    end if;
    w.event_at := null;
    w.wake_at := coalesce(missing_close, (earmark_private.session_for(calendar, context.clock)).closes_at)
        + context.end_of_day_price_max_age;
    if event.at <= context.clock then
        w.awaited_close := missing_close;
        w.reach := '-Infinity';  -- No price stirs it meanwhile, but its symbol counts as watched.
    else
        w.awaited_close := null;
        w.wake_at := least(w.wake_at, event.at);
    end if;
    return w;
end;
$$;

create or replace function earmark_paper.behind_feed(
    context earmark_private.config, w earmark_paper.watches, event earmark_paper.event
)
returns earmark_paper.watches language plpgsql stable as $$
declare
    reached earmark_paper.event := case when w.reach is not null then earmark_paper.first_price(w, context.clock) end;
begin
    -- A watch whose next event is due, and is no price. It rests while prices from before that event may be on their
    -- way, and tries them in whatever order they come. Null if it need not.
    if reached.at < event.at then
        return earmark_paper.queued(w, null, context.clock);  -- That price has committed since the event was found.
    end if;
    w.awaited_close := earmark_paper.last_time_before_bell(w.symbol, event.at);
    w.wake_at := earmark_paper.feed_wait_ends_at(w.symbol, w.awaited_close, context.clock);
    if w.wake_at is null then
        return null;
    end if;
    w.event_at := null;
    if w.reach is null or reached.at is not null then
        w.reach := '-Infinity';  -- Its symbol counts as watched, and a close after the event does not keep it due.
    end if;
    return w;
end;
$$;

create or replace function earmark_paper.has_unsent_terms(o earmark_private.orders)
returns boolean language sql stable as $$
    select o.waits_for is null and not o.heard and earmark_private.is_unsent(o, 'submit')
        or o.pending_amend_id is not null and earmark_private.is_unsent(o, 'amend');
$$;

create or replace function earmark_paper.acknowledged(o earmark_private.orders)
returns earmark_private.orders language plpgsql as $$
declare
    is_new boolean := o.waits_for is null and not o.heard;
begin
    -- The order with its submit answered, unless a halt keeps that in the outbox.
    if earmark_paper.has_unsent_terms(o) then
        perform earmark_paper.collect_mail(2147483647, o.account_id);
    end if;
    if not is_new or earmark_private.is_unsent(o, 'submit') then
        return o;
    end if;

    if coalesce(o.venue_options, '{}') = '{}' then
        perform earmark.report_accepted(o.account_id, o.order_id);
    else
        perform earmark.report_rejected(
            o.account_id, o.order_id, earmark_paper.objection_to_options(earmark_paper.option_names(o.venue_options))
        );
    end if;
    return earmark_private.load_order(o.account_id, o.order_id);
end;
$$;

create or replace function earmark_paper.advance(
    context earmark_private.config, w earmark_paper.watches, is_first_in_queue boolean, is_alone boolean
)
returns boolean language plpgsql as $$
declare
    before earmark_private.orders;
    o earmark_private.orders;
    aimed earmark_paper.watches;
    waiting earmark_paper.watches;
    event earmark_paper.event;
    missing_close timestamptz;
begin
    -- Carries out the watch's next event if that is the one it was queued for, or if the queue is only this watch. Else
    -- it is queued for that event, or comes to rest, and then this returns false.
    if context.has_halts then
        -- A halt's cancel counts from the halt, so no later price may get in before the sweep has asked for it.
        perform earmark_private.do_halt_cancel(context, w.account_id, w.order_id);
    end if;
    before := earmark_private.load_order(w.account_id, w.order_id);
    if before.time_in_force = 'day' then
        before := earmark_private.on_its_calendar(before);
    end if;
    o := earmark_paper.acknowledged(before);
    if not earmark_paper.needs_watch(o) then
        return false;
    elsif context.has_halts and earmark_paper.has_unsent_terms(o) then
        w.halted_until := 'infinity';
    elsif w.halted_until = 'infinity' then
        -- Its owner has seen the prices since the halt, and could have cancelled had they been worse.
        w.halted_until := context.clock;
        w.tried_through := case when before.heard then w.tried_through else context.clock end;
    end if;
    aimed := earmark_paper.aimed(w, o);
    aimed.tried_through := greatest(aimed.tried_through, earmark_paper.amended_at(o));
    -- In this order. A close that commits between the two would else be neither tried nor waited for.
    missing_close := earmark_paper.close_to_wait_for(context, aimed, o);
    event := earmark_paper.next_event(context, aimed, o);

    if (event.at <= context.clock) is not true or earmark_paper.is_behind(event, missing_close) then
        perform earmark_paper.store_watch(earmark_paper.at_rest(context, aimed, event, missing_close));
        return false;
    elsif event.price is null then
        waiting := earmark_paper.behind_feed(context, aimed, event);
        if waiting.order_id is not null then
            perform earmark_paper.store_watch(waiting);
            return false;
        end if;
    end if;

    if is_alone
        or is_first_in_queue and (w.event_at, w.event_rank) = (event.at, earmark_paper.event_rank(event.kind))
    then
        perform earmark_paper.carry_out(context, o, event);
    else
        perform earmark_paper.store_watch(earmark_paper.queued(aimed, event, context.clock));
    end if;
    return true;
end;
$$;

create or replace function earmark_paper.queue_due_watches(account text, clock timestamptz)
returns void language plpgsql set enable_sort = off set enable_incremental_sort = off as $$
declare
    due earmark_paper.turn;
begin
    foreach due in array array(select d from earmark_paper.due_watches(account, clock, '{}') as d) loop
        update earmark_paper.watches as x
        set event_at = '-infinity', wake_at = clock, awaited_close = null, reach = null
        where x.account_id = due.account_id and x.order_id = due.order_id and x.event_at is null;
    end loop;
end;
$$;

create or replace function earmark_paper.play(context earmark_private.config, w earmark_paper.watches)
returns void language plpgsql set enable_sort = off set enable_incremental_sort = off as $$
declare
    most_steps constant integer := 200;  -- What is left stays queued, and due.
    is_alone boolean;
begin
    -- Speed: an account's only order has nothing to be put in order with.
    select w.event_at is not null and count(*) = 1 into is_alone
    from (select from earmark_paper.watches as x where x.account_id = w.account_id order by x.order_id limit 2) as few;
    if not earmark_paper.advance(context, w, is_first_in_queue => false, is_alone => is_alone) then
        return;
    elsif not is_alone then
        perform earmark_paper.queue_due_watches(w.account_id, context.clock);
    end if;

    for step in 1..most_steps loop
        select * into w
        from earmark_paper.watches as x
        where x.account_id = w.account_id and x.event_at is not null and x.failed_at is null
        order by x.event_at, x.event_rank, x.ordinal
        limit 1;
        exit when not found;
        perform earmark_paper.advance(context, w, is_first_in_queue => true, is_alone => false);
    end loop;
end;
$$;

create or replace function earmark_paper.wait_out_pause(context earmark_private.config, w earmark_paper.watches)
returns void language plpgsql as $$
declare
    o earmark_private.orders := earmark_private.load_order(w.account_id, w.order_id);
begin
    -- A paused venue trades nothing, so a halt's cancel has no price to lose to. Any other order waits in the queue.
    if w.passes_pause and o.cancel_pending then
        perform earmark_paper.end_watched(context, o, o.cancel_asked_at, reason => null);
    else
        perform earmark_paper.store_watch(earmark_paper.queued(w, null, context.clock));
    end if;
end;
$$;
