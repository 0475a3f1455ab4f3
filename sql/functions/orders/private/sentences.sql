-- The timeline's words. A player may read them, so none suggests that money is back before it is.

create or replace function earmark_private.aside(reason text)
returns text language sql immutable
return coalesce(' (' || case reason
    when 'expired' then 'it expired'
    when 'not_filled_at_once' then 'it could not fill in full at once'
    when 'not_open' then 'the order is not open there'
    else reason
end || ')', '');
comment on function earmark_private.aside is
'A venue''s reason as an aside, or nothing. Keywords that the paper venue uses are put in words.';

create or replace function earmark_private.what_happened(
    s earmark_private.steps, side text, symbol text, filled numeric
)
returns text language sql stable
return case s.event
    when 'placed'
        then format(
            'Order placed to %s %s %s %s.', side, s.quantity, symbol,
            coalesce('with a limit of ' || earmark_private.as_money(s.price)::text, 'at market')
        )
    when 'adopted' then format('Order to %s %s %s, placed elsewhere, taken over.', side, s.quantity, symbol)
    when 'refused'
        then format('Order to %s %s %s rejected: %s.', side, s.quantity, symbol, case s.detail
            when 'insufficient_funds' then 'not enough cash is available'
            when 'insufficient_shares' then 'not enough shares are available'
            when 'no_price' then 'there is no price for it'
            when 'stale_price' then 'its price is out of date'
        end)
    when 'accepted' then 'The venue acknowledged the order.'
    when 'rejected' then 'The venue rejected the order' || earmark_private.aside(s.detail) || '.'
    when 'fill'
        then case
            when s.quantity = 0 then 'A fill arrived that the venue has already taken back.'
            else format(
                '%s %s at %s, %s filled so far.', case side when 'buy' then 'Bought' else 'Sold' end, s.quantity,
                earmark_private.as_money(s.price), filled
            )
        end
    when 'correction'
        then case
            when s.quantity = 0
                then format('The venue took back fill %s, leaving %s filled.', s.detail, filled)
            else format(
                'The venue corrected fill %s to %s at %s, making %s filled.', s.detail, s.quantity,
                earmark_private.as_money(s.price), filled
            )
        end
    when 'fill_repeated' then format('Fill %s came twice, as it was before and after a correction.', s.detail)
    when 'cancel_requested'
        then 'Cancel requested' || case s.detail
            when 'expired' then ', as the order has expired'
            when 'deadline' then ', as the market order was open too long'
            else ''
        end || case when coalesce(s.quantity, s.price) is null then '' else '. The amendment is withdrawn unsent' end
        || '. The order can still fill until the venue confirms.'
    when 'withdrawn' then 'Cancelled before it reached the venue, with 0 filled.'
    when 'cancelled'
        then format('The venue cancelled the order%s, with ', earmark_private.aside(s.detail)) || case
            when s.quantity is null then format('%s filled so far. Earlier fills may still arrive.', filled)
            when s.quantity > filled
                then format('%s filled, of which %s has arrived.', s.quantity, filled)
            else format('%s filled.', filled)
        end
    when 'cancel_rejected' then 'The venue refused the cancel' || earmark_private.aside(s.detail) || '.'
    when 'amend_requested'
        then 'Amendment requested: ' || concat_ws(
            ', ', 'quantity ' || s.quantity::text, 'limit ' || earmark_private.as_money(s.price)::text
        ) || '.'
    when 'amended'
        then format(
            'The venue confirmed an amendment: the order is for %s %s.', s.quantity,
            coalesce('with a limit of ' || earmark_private.as_money(s.price)::text, 'at market')
        ) || case s.detail when 'cancel_again' then ' The cancel is requested again.' else '' end
    when 'amend_rejected' then 'The venue refused the amendment' || earmark_private.aside(s.detail) || '.'
    when 'status' then format('The venue counts %s filled.', s.quantity)
    when 'held' then s.detail || ', and is held.'
    when 'retimed' then s.detail || ' came again with an earlier time.'
    when 'released'
        then format('The wait for late fills is over: %s filled, %s cancelled.', filled, s.quantity)
    when 'fills_overdue' then 'Fills that the venue counted are overdue.'
    when 'closed' then format('An operator closed the order, with %s filled.', filled)
    when 'resolved'
        then 'An operator ' || case s.detail
            when 'book' then 'accepted what the venue reported.'
            when 'dismiss' then 'dismissed a disagreement with the venue.'
            else 'gave up on the missing fills.'
        end
end;

create or replace function earmark_private.shares(quantity numeric)
returns text language sql immutable
return trim_scale(quantity)::text || case when quantity = 1 then ' share' else ' shares' end;

create or replace function earmark_private.what_moved(s earmark_private.steps, reserved numeric, shares_freed numeric)
returns text language sql stable
return nullif(concat_ws(
    ', ',
    case
        when s.spent_change > 0 then earmark_private.as_money(s.spent_change)::text || ' paid'
        when s.spent_change < 0 then earmark_private.as_money(-s.spent_change)::text || ' received'
    end,
    case
        when s.reserved_change + greatest(s.spent_change, 0) < 0
            then earmark_private.as_money(-s.reserved_change - greatest(s.spent_change, 0))::text || ' released'
        when shares_freed > 0 then earmark_private.shares(shares_freed) || ' released'
    end,
    case
        when s.reserved_change > 0 then earmark_private.as_money(reserved)::text || ' reserved'
        when reserved > 0 then earmark_private.as_money(reserved)::text || ' still reserved'
        when shares_freed < 0 and s.reserved_quantity > 0
            then earmark_private.shares(s.reserved_quantity) || ' reserved'
        when s.reserved_quantity > 0 then earmark_private.shares(s.reserved_quantity) || ' still reserved'
    end
), '') || '.';
comment on function earmark_private.what_moved is
'`reserved` is the order''s cash after the step, and `shares_freed` what a sale stopped holding, unsold.';

create or replace function earmark_private.waiting_for(o earmark_private.orders)
returns text language sql stable
return case
    when earmark_private.awaits_late_fills(o) then 'late fills, until the sweep finds the window passed'
    when not o.live
        then case
            when o.reserved + o.reserved_quantity > 0
                then 'fills that the venue counted and that are not booked'
        end
    when not o.heard and not o.adopted then 'the venue to acknowledge the order'
    when o.pending_amend_id is not null and o.cancel_pending then 'the venue to answer the amendment and the cancel'
    when o.pending_amend_id is not null then 'the venue to answer the amendment'
    when o.cancel_pending then 'the venue to answer the cancel'
    else 'fills'
end;

grant execute on function
earmark_private.aside, earmark_private.shares, earmark_private.what_happened, earmark_private.what_moved,
earmark_private.waiting_for
to earmark_reader;
