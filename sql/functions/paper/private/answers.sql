-- The venue's answers to the engine's messages.

create or replace function earmark_paper.end_order(
    c earmark_paper.conditions, o earmark_paper.book, reason text default null
)
returns earmark_paper.book language plpgsql as $$
declare
    -- Of an order that somebody else took, the venue knows no total, so the engine waits for late fills.
    total numeric := case when o.state = 'open' then earmark_paper.filled(o) end;
begin
    o.state := 'ended';
    return earmark_paper.send(c, o, 'cancelled', quantity => total, reason => reason);
end;
$$;

create or replace function earmark_paper.opened(c earmark_paper.conditions, o earmark_paper.book, terms jsonb)
returns earmark_paper.book language plpgsql stable as $$
begin
    o.state := 'open';
    o.symbol := terms ->> 'symbol';
    o.side := terms ->> 'side';
    o.amount := (terms ->> 'amount')::numeric;
    o.time_in_force := terms ->> 'time_in_force';
    o.ends_at := (terms ->> 'expires_at')::timestamptz;
    if o.time_in_force = 'day' then
        select least(o.ends_at, coalesce(e.day_ends_at, earmark_paper.end_of_day(e.placed_at, c.day_ends_at)))
        into o.ends_at
        from earmark_private.orders as e
        where e.account_id = o.account_id and e.order_id = o.order_id;
    end if;
    return earmark_paper.with_terms(o, terms);
end;
$$;

create or replace function earmark_paper.submit(c earmark_paper.conditions, o earmark_paper.book, message jsonb)
returns earmark_paper.book language plpgsql as $$
begin
    if message ->> 'options' is not null then
        o.state := 'ended';
        return earmark_paper.send(c, o, 'rejected', reason => earmark_paper.objection_to_options(message -> 'options'));
    end if;
    return earmark_paper.send(c, earmark_paper.opened(c, o, message), 'accepted');
end;
$$;

create or replace function earmark_paper.reopen(c earmark_paper.conditions, o earmark_paper.book, message jsonb)
returns earmark_paper.book language plpgsql as $$
declare
    engine earmark.orders;
    adopted boolean;
begin
    -- The engine had finished this order, and counts it as live again. The venue may have forgotten it.
    select * into engine from earmark.orders as e where e.account_id = o.account_id and e.order_id = o.order_id;
    if o.state in ('open', 'filled') then
        return o;  -- it has not, and caught_up() sees to the rest
    elsif not engine.live or earmark_paper.is_on_its_way(o, '{cancelled,rejected}') then
        return o;  -- the venue has ended it
    end if;
    select bool_or(t.event = 'adopted'), max(t.venue_time) filter (where t.event = 'amended')
    into adopted, o.amended_at
    from earmark.timeline as t
    where t.account_id = o.account_id and t.order_id = o.order_id;
    if o.symbol is null and (adopted or engine.venue_order_id is not null) then
        return o;  -- another program has it
    end if;

    -- Each earlier fill made a version, so a new fill cannot take the id of a busted one.
    o.fills := greatest(o.fills, engine.version);
    o := earmark_paper.opened(c, o, to_jsonb(engine));
    if message ->> 'options' is not null then
        return earmark_paper.end_order(c, o, earmark_paper.objection_to_options(message -> 'options'));
    end if;
    return o;
end;
$$;

create or replace function earmark_paper.with_terms(o earmark_paper.book, terms jsonb)
returns earmark_paper.book language plpgsql immutable as $$
begin
    o.quantity := (terms ->> 'quantity')::numeric;
    o.reach := earmark_paper.reach(o.side, coalesce(terms ->> 'limit_price', terms ->> 'price_cap')::numeric);
    return o;
end;
$$;

create or replace function earmark_paper.amend(c earmark_paper.conditions, o earmark_paper.book, terms jsonb)
returns earmark_paper.book language plpgsql as $$
declare
    filled numeric := earmark_paper.filled(o);
begin
    o := earmark_paper.with_terms(o, terms);
    if o.quantity <= filled then
        o.quantity := filled;
        o.state := 'filled';
    end if;
    -- The latest amendment wins, so on a frozen clock two must not share a time.
    o.amended_at := greatest(c.clock, o.amended_at + interval '1 microsecond');
    return earmark_paper.send(
        c, o, 'amended', terms ->> 'amend_id', o.quantity, (terms ->> 'limit_price')::numeric,
        venue_time => o.amended_at
    );
end;
$$;

create or replace function earmark_paper.answer(c earmark_paper.conditions, o earmark_paper.book, message jsonb)
returns earmark_paper.book language plpgsql as $$
declare
    kind text := message ->> 'kind';
begin
    -- `message` is a payload with its kind, as post() left it.
    if kind = 'reopened' then
        return earmark_paper.reopen(c, o, message);
    elsif o.answered_ref = message ->> 'ref' then
        return o;  -- delivered again, while the answer is on its way
    end if;
    o.answered_ref := message ->> 'ref';
    if kind = 'cancel' and o.state = 'open' and o.ends_at <= c.clock
        and (earmark_private.load_order(o.account_id, o.order_id)).cancel_reason = 'expired'
    then
        o := earmark_paper.tried_at_close(c, o);  -- no pass has run between the bell and the next opening
    end if;

    if kind in ('submit', 'submit_amount') then
        return case when o.state = 'unknown' then earmark_paper.submit(c, o, message) else o end;
    elsif kind = 'amend' and o.state = 'open' then
        return earmark_paper.amend(c, o, message);
    elsif kind = 'amend' then
        return earmark_paper.send(c, o, 'amend_rejected', message ->> 'amend_id', reason => 'not_open');
    elsif o.state in ('filled', 'ended') then
        return earmark_paper.send(c, o, 'cancel_rejected', message ->> 'request', reason => 'not_open');
    end if;
    return earmark_paper.end_order(c, o);
end;
$$;
