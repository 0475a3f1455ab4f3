-- An order's turn: its reports arrive, its messages are answered, and it fills if it can. A turn makes at
-- most one fill. The account is locked throughout.

create or replace function earmark_paper.caught_up(o earmark_paper.book)
returns earmark_paper.book language plpgsql stable as $$
declare
    engine record;
begin
    -- Others may have reported on the order, or closed it. The engine's word counts, but for terms that the
    -- venue has changed and whose confirmation is on its way.
    select e.live, e.quantity, coalesce(e.limit_price, e.price_cap) as bound into engine
    from earmark.orders as e
    where e.account_id = o.account_id and e.order_id = o.order_id;

    if not engine.live then
        o.state := 'ended';
        o.mail := '{}';
    elsif o.state in ('open', 'filled') and not earmark_paper.is_on_its_way(o, '{amended}') then
        o.quantity := engine.quantity;
        o.reach := earmark_paper.reach(o.side, engine.bound);
    end if;
    if o.state = 'filled' and o.quantity > earmark_paper.filled(o) then
        o.state := 'open';  -- a fill was busted or dismissed, or the quantity was raised
    end if;
    return o;
end;
$$;

create or replace function earmark_paper.last_price(c earmark_paper.conditions, o earmark_paper.book)
returns numeric language plpgsql stable as $$
declare
    quote record;
begin
    -- The price at which the order could fill now, or null.
    select p.price, p.as_of into quote from earmark.prices as p where p.symbol = o.symbol and p.fresh;
    if c.has_instruments and earmark_paper.tradable_from(o.symbol, quote.as_of, c.clock) is distinct from c.clock
        or c.has_actions and earmark_private.is_before_dividend(o.symbol, quote.as_of, c.clock, o.venue)
    then
        return null;
    end if;
    return quote.price;
end;
$$;

create or replace function earmark_paper.spend(c earmark_paper.conditions, o earmark_paper.book, price numeric)
returns earmark_paper.book language plpgsql as $$
declare
    quantity numeric := earmark_paper.quantity_for(
        o.amount - (earmark_private.load_order(o.account_id, o.order_id)).spent, price, c.fee_rate,
        (earmark_private.instrument_of(o.symbol)).lot_size
    );
begin
    -- An amount fills whole, because the quantity that the venue states holds only at this price.
    if quantity = 0 then
        return earmark_paper.end_order(c, o, 'off_lot');
    end if;
    o.state := 'filled';
    o.quantity := earmark_paper.filled(o) + quantity;
    o.fills := o.fills + 1;
    o.amended_at := greatest(c.clock, o.amended_at + interval '1 microsecond');
    o := earmark_paper.send(c, o, 'amended', 'paper-' || o.fills, o.quantity, venue_time => o.amended_at);
    return earmark_paper.send(c, o, 'fill', 'paper-' || o.fills, quantity, price);
end;
$$;

create or replace function earmark_paper.fill(c earmark_paper.conditions, o earmark_paper.book, price numeric)
returns earmark_paper.book language plpgsql as $$
declare
    unfilled numeric;
    quantity numeric;
begin
    if price is null or o.reach < earmark_paper.reach(o.side, price) then
        return o;
    elsif o.amount is not null then
        return earmark_paper.spend(c, o, price);
    end if;
    unfilled := o.quantity - earmark_paper.filled(o);
    quantity := unfilled;
    if unfilled > 0 and o.time_in_force <> 'fok'
        and earmark_paper.chance(c.seed, o, 'partial', o.fills + 1) < c.partial_rate
    then
        quantity := earmark_paper.part_of(unfilled, o.quantity, earmark_paper.chance(c.seed, o, 'size', o.fills + 1));
    end if;

    if quantity = unfilled then
        o.state := 'filled';
    end if;
    if quantity > 0 then
        o.fills := o.fills + 1;
        o := earmark_paper.send(c, o, 'fill', 'paper-' || o.fills, quantity, price);
    end if;
    return o;
end;
$$;

create or replace function earmark_paper.has_unclaimed_request(o earmark_paper.book)
returns boolean language plpgsql stable as $$
begin
    -- A cancel or an amendment that the next pass will claim goes before a fill. The order is asked first, because
    -- finding its message means reading all of the account's.
    perform from earmark.orders as e
    where e.account_id = o.account_id and e.order_id = o.order_id
        and (e.state = 'cancel_requested' or e.pending_amend_id is not null);
    if not found then
        return false;
    end if;
    return exists (
        select from earmark.messages as m
        where m.key = o.account_id and m.order_id = o.order_id and (m.deliver_at <= earmark.clock()) is true
    );
end;
$$;

create or replace function earmark_paper.meets_action(c earmark_paper.conditions, o earmark_private.orders)
returns boolean language plpgsql stable as $$
begin
    -- Is the price at the clock that of other shares than the order's? The clock may have been set back.
    return (
        earmark_private.ended_by_action_at(o.symbol, least(o.placed_at, c.clock)) <= greatest(o.placed_at, c.clock)
    ) is true;
end;
$$;

create or replace function earmark_paper.trade(c earmark_paper.conditions, o earmark_paper.book)
returns earmark_paper.book language plpgsql as $$
declare
    calendar text := case when c.has_instruments then (earmark_private.instrument_of(o.symbol)).calendar end;
    engine earmark_private.orders;
begin
    if o.time_in_force = 'day' and calendar is not null then
        engine := earmark_private.on_its_calendar(earmark_private.load_order(o.account_id, o.order_id));
        o.ends_at := least(engine.expires_at, coalesce(engine.day_ends_at, o.ends_at));
    end if;
    if c.has_actions and earmark_paper.meets_action(c, earmark_private.load_order(o.account_id, o.order_id)) then
        return earmark_paper.end_order(c, o, 'corporate_action');
    elsif o.ends_at <= c.clock then
        o := earmark_paper.tried_at_close(c, o);
        return case when o.state = 'open' then earmark_paper.end_order(c, o, 'expired') else o end;
    elsif o.time_in_force in ('ioc', 'fok') then
        if earmark_private.first_time_in_session(calendar, c.clock) > c.clock then
            return o;  -- its one try comes at the opening
        end if;
        o := earmark_paper.fill(c, o, earmark_paper.last_price(c, o));
        return case when o.state = 'open' then earmark_paper.end_order(c, o, 'not_filled_at_once') else o end;
    elsif earmark_paper.has_unclaimed_request(o) then
        return o;
    end if;
    return earmark_paper.fill(c, o, earmark_paper.last_price(c, o));
end;
$$;

create or replace function earmark_paper.with_next_turn(o earmark_paper.book, clock timestamptz)
returns earmark_paper.book language plpgsql stable as $$
declare
    next_arrival_at timestamptz := (
        select min(w.arrives_at) from earmark_paper.wire as w
        where w.account_id = o.account_id and w.order_id = o.order_id
    );
begin
    o.wake_at := least(next_arrival_at, case when o.state = 'open' then o.ends_at end);
    if o.state = 'open' and o.time_in_force in ('ioc', 'fok') then
        o.wake_at := least(
            o.wake_at, earmark_private.first_time_in_session((earmark_private.instrument_of(o.symbol)).calendar, clock)
        );
    end if;
    if o.state = 'filled' and next_arrival_at is null then
        -- The engine has heard everything, and the venue may forget the order only if the engine agrees.
        o := earmark_paper.caught_up(o);
        o.wake_at := case o.state
            when 'open' then clock  -- a bust was waiting for the last fill
            when 'filled' then clock + interval '1 minute'  -- a fill is held, and an operator may yet dismiss it
        end;
    end if;
    return o;
end;
$$;

create or replace function earmark_paper.store(before earmark_paper.book, o earmark_paper.book)
returns void language plpgsql as $$
declare
    rested_already boolean := before.state = 'open' and before.failed_at is null and before.reach = o.reach;
begin
    if o.state <> 'open' and o.wake_at is null then
        delete from earmark_paper.book as b where b.account_id = o.account_id and b.order_id = o.order_id;
        return;
    end if;
    update earmark_paper.book as b
    set
        wake_at = o.wake_at, failed_at = null, last_error = null, ends_at = o.ends_at, amended_at = o.amended_at,
        last_arrival_at = o.last_arrival_at, fills = o.fills, reports = o.reports, state = o.state,
        symbol = o.symbol, side = o.side, time_in_force = o.time_in_force, quantity = o.quantity, reach = o.reach,
        amount = o.amount, mail = o.mail, answered_ref = o.answered_ref
    where b.account_id = o.account_id and b.order_id = o.order_id;
    if o.state = 'open' and not rested_already then
        perform earmark_paper.note_change(o.symbol);
    end if;
end;
$$;

create or replace function earmark_paper.take_turn(account_id text, order_id text)
returns boolean language plpgsql as $$
#variable_conflict use_variable
declare
    context earmark_private.config := earmark_private.context();
    c earmark_paper.conditions;
    before earmark_paper.book;
    o earmark_paper.book;
    message jsonb;
    delivered boolean;
begin
    -- Returns false if there was nothing to do after all.
    if context.actions_version > 0 then
        perform earmark_private.lock_current_account(context, account_id);
    end if;
    select * into before
    from earmark_paper.book as b
    where b.account_id = account_id collate "C" and b.order_id = order_id collate "C";
    if not found then
        return earmark_paper.take_watch_turn(context, account_id, order_id);
    end if;

    c := earmark_paper.current_conditions();
    c.clock := context.clock;
    delivered := before.reports > 0 and earmark_paper.deliver_arrivals(before, c.clock);
    o := earmark_paper.caught_up(before);
    foreach message in array o.mail loop
        o := earmark_paper.answer(c, o, message);
    end loop;
    o.mail := '{}';
    if o.state = 'open' then
        o := earmark_paper.trade(c, o);
    end if;
    perform earmark_paper.deliver_arrivals(o, c.clock);

    o := earmark_paper.with_next_turn(o, c.clock);
    if o is not distinct from before and before.failed_at is null then
        return delivered;
    end if;
    perform earmark_paper.store(before, o);
    return true;
end;
$$;

create or replace function earmark_paper.note_failed_turn(account_id text, order_id text, error text)
returns void language sql as $$
    -- Until a turn succeeds, the order comes after all others.
    update earmark_paper.book as b
    set failed_at = earmark.clock(), last_error = error
    where b.account_id = note_failed_turn.account_id collate "C" and b.order_id = note_failed_turn.order_id collate "C";
    update earmark_paper.watches as w
    set failed_at = earmark.clock(), last_error = error
    where w.account_id = note_failed_turn.account_id collate "C" and w.order_id = note_failed_turn.order_id collate "C";
$$;
