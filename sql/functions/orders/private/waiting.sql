-- What an order waits for, in a player's words, and until when.

create or replace function earmark_private.wait_in_words(o earmark_private.orders)
returns text language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
declare
    calendar text;
begin
    if not o.live then
        return case
            when earmark_private.awaits_late_fills(o) then 'late fills, until the sweep finds the window passed'
            when not earmark_private.is_settled(o) then 'fills that the venue counted and that are not booked'
        end;
    elsif o.waits_for is not null or o.next_price then
        return case
            when (o.cancel_pending or o.pending_amend_id is not null) and earmark_paper.waits_for_feed(o)
                then 'the prices from before the ' || case when o.cancel_pending then 'cancel' else 'amendment' end
            when o.cancel_pending then 'the close, which comes before the cancel'
            when o.pending_amend_id is not null then 'the close, which comes before the amendment'
            when o.waits_for = 'parent' then format('order %s to buy the shares', o.parent_order_id)
            when o.waits_for = 'price' then earmark_private.reach_in_words(o.side, o.stop_price)
            when o.waits_for = 'oco' then format('order %s to be cancelled, with all its fills booked', o.oco_with)
            when o.limit_price is null or o.time_in_force in ('ioc', 'fok') then 'the next price'
            else earmark_private.reach_in_words(case o.side when 'buy' then 'sell' else 'buy' end, o.limit_price)
        end;
    end if;
    select i.calendar into calendar from earmark_private.instruments as i where i.symbol = o.symbol;
    return case
        when o.pending_amend_id is not null and o.cancel_pending then 'the venue to answer the amendment and the cancel'
        when o.pending_amend_id is not null then 'the venue to answer the amendment'
        when o.cancel_pending then 'the venue to answer the cancel'
        when calendar is not null and not earmark_private.is_in_session(calendar, earmark.clock())
            then 'the market to open'
        when o.stop_price is not null and o.triggered_at is null and o.filled_quantity = 0
            then earmark_private.reach_in_words(o.side, o.stop_price)
        else 'fills'
    end;
end;
$$;

create or replace function earmark_private.waiting_for(o earmark_private.orders)
returns text language sql stable
return case
    when o.live and not (o.heard or o.adopted) and o.waits_for is null and o.next_price is null
        then 'the venue to acknowledge the order'
    when
        o.live or o.cancelled_at is not null and (
            o.cancel_total is null and not o.window_passed
            or o.reserved + o.reserved_quantity > 0
        )
        then earmark_private.wait_in_words(o)
end;
comment on function earmark_private.waiting_for is 'A new order and most finished ones are spared the call.';

create or replace function earmark_private.release_due_at(late_fills_since timestamptz)
returns timestamptz language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
begin
    -- Speed: as a subquery of the view, this would be prepared for every order that is read.
    return late_fills_since + (earmark_private.context()).late_fill_window;
end;
$$;

grant execute on function
earmark_private.wait_in_words, earmark_private.waiting_for, earmark_private.release_due_at
to earmark_reader;
