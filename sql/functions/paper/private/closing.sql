-- A day order's last try on a last_price venue. The close is part of its session, but a pass comes after the bell, so
-- it trades as of the bell.

create or replace function earmark_paper.price_at_close(o earmark_paper.book)
returns numeric language plpgsql stable as $$
declare
    quote record;
begin
    -- The symbol's price, or the session's close if a later price has taken its place. Null if it cannot be used.
    select p.price, p.as_of, p.valid_until into quote from earmark.prices as p where p.symbol = o.symbol;
    if quote.as_of > o.ends_at then
        return (select c.price from earmark_private.closes as c where c.symbol = o.symbol and c.as_of = o.ends_at);
    end if;
    return case
        when o.ends_at <= quote.valid_until
            and earmark_paper.tradable_from(o.symbol, quote.as_of, o.ends_at) = o.ends_at
            and not earmark_private.is_before_dividend(o.symbol, quote.as_of, o.ends_at, o.venue)
            then quote.price
    end;
end;
$$;

create or replace function earmark_paper.stood_at_close(o earmark_paper.book)
returns boolean language plpgsql stable as $$
begin
    -- Not if it has been amended or opened again since, when the close may have been known, nor if a halt kept it from
    -- the venue.
    return not exists (
        select from earmark_private.steps as s
        where s.account_id = o.account_id and s.order_id = o.order_id and s.received_at > o.ends_at
            and s.event not in ('accepted', 'amended', 'fill', 'cancel_requested', 'rescheduled')
    ) and (
        exists (
            select from earmark_private.steps as s
            where s.account_id = o.account_id and s.order_id = o.order_id and s.received_at <= o.ends_at
                and s.event = 'accepted'
        ) or not exists (
            select from earmark_private.halts as h
            where h.halted_at <= o.ends_at and coalesce(h.lifted_at, 'infinity') > o.ends_at
                and earmark_private.covers(h, o.account_id, o.venue, o.symbol)
        )
    );
end;
$$;

create or replace function earmark_paper.tried_at_close(c earmark_paper.conditions, o earmark_paper.book)
returns earmark_paper.book language plpgsql as $$
declare
    engine earmark_private.orders := earmark_private.load_order(o.account_id, o.order_id);
    ends_with_session boolean := engine.day_ends_at = o.ends_at
        and (earmark_private.instrument_of(o.symbol)).calendar is not null;
begin
    -- For an open order whose time is up.
    if ends_with_session is not true or earmark_paper.meets_action(c, engine) or not earmark_paper.stood_at_close(o)
    then
        return o;
    end if;
    c.clock := o.ends_at;
    return earmark_paper.fill(c, o, earmark_paper.price_at_close(o));
end;
$$;
