-- The timeline's words. A player may read them, so none suggests that money is back before it is.

create or replace function earmark_private.aside(reason text)
returns text language sql immutable
return coalesce(' (' || case reason
    when 'expired' then 'it expired'
    when 'not_filled_at_once' then 'it could not fill in full at once'
    when 'above_cap' then 'the price rose above what was reserved for it'
    when 'off_lot' then 'the amount does not pay for the smallest quantity that can be bought'
    when 'not_open' then 'the order is not open there'
    else reason
end || ')', '');
comment on function earmark_private.aside is
'A venue''s reason as an aside, or nothing. Keywords that the paper venue uses are put in words.';

create or replace function earmark_private.why_rejected(reason text)
returns text language sql immutable
return case reason
    when 'insufficient_funds' then 'not enough cash is available'
    when 'insufficient_shares' then 'not enough shares are available'
    when 'no_price' then 'there is no price for it'
    when 'stale_price' then 'its price is out of date'
    when 'off_tick' then 'it cannot trade at that price'
    when 'off_lot' then 'it cannot trade in that quantity'
    when 'wrong_currency' then 'it trades in another currency'
    when 'no_session' then 'nobody has said when its market is open'
    when 'unsupported' then 'the venue does not take such an order'
    when 'halted' then 'trading is halted'
    when 'over_limit' then 'it is over one of the account''s limits'
end;

create or replace function earmark_private.why_cancelled(reason text, is_the_stop boolean)
returns text language sql immutable
return case reason
    when 'expired' then ', as the order has expired'
    when 'deadline' then ', as the market order was open too long'
    when 'halted' then ', as trading is halted'
    when 'corporate_action' then ', as the shares have been split, renamed or delisted'
    when 'parent_unfilled' then ', as its buy left no shares for it'
    when 'oco' then case when is_the_stop then ', as its limit order has ended' else ', as its stop was triggered' end
    else ''
end;

create or replace function earmark_private.reach_in_words(side text, stop_price numeric)
returns text language sql stable
return format(
    'a price of %s or %s', earmark_private.as_money(stop_price), case side when 'buy' then 'more' else 'less' end
);

create or replace function earmark_private.deal_in_words(s earmark_private.steps, o earmark_private.orders)
returns text language sql stable
return o.side::text || ' ' || case
    when o.amount is not null then format('%s for %s', o.symbol, earmark_private.as_money(o.amount))
    else concat_ws(' ', s.quantity, o.symbol)
end;

create or replace function earmark_private.terms_in_words(s earmark_private.steps, o earmark_private.orders)
returns text language sql stable
return concat_ws(
    ' ',
    earmark_private.deal_in_words(s, o),
    coalesce('with a limit of ' || earmark_private.as_money(s.price)::text, 'at market')
) || case
    when s.stop_price is null or s.event = 'sent' and o.triggered_at is not null then ''
    else ', on ' || earmark_private.reach_in_words(o.side, s.stop_price)
end;

create or replace function earmark_private.what_happened(
    s earmark_private.steps, o earmark_private.orders, filled numeric
)
returns text language sql stable
return case s.event
    when 'placed'
        then 'Order placed to ' || earmark_private.terms_in_words(s, o) || case
            when o.oco_with is not null then format('. It then takes the place of order %s.', o.oco_with)
            when o.parent_order_id is not null then format('. It waits for the shares of order %s.', o.parent_order_id)
            else '.'
        end
    when 'adopted' then format('Order to %s, placed elsewhere, taken over.', earmark_private.deal_in_words(s, o))
    when 'refused'
        then format(
            'Order to %s rejected: %s%s.', earmark_private.deal_in_words(s, o), earmark_private.why_rejected(s.detail),
            ' (' || s.explanation || ')'
        )
    when 'armed' then format('Its buy has ended, and the order is now to %s.', earmark_private.terms_in_words(s, o))
    when 'triggered'
        then format(
            'A price of %s reached the stop at %s. %s', earmark_private.as_money(s.price),
            earmark_private.as_money(s.stop_price),
            coalesce('Order ' || o.oco_with || ' is cancelled first.', 'The order goes to the venue.')
        )
    when 'resized' then format('It follows order %s, which has %s left to sell.', o.oco_with, s.quantity)
    when 'sent'
        then format('The wait is over. The order goes to the venue, to %s.', earmark_private.terms_in_words(s, o))
    when 'amended_here' then format('Amended: the order is now to %s.', earmark_private.terms_in_words(s, o))
    when 'amend_dropped' then 'The amendment came too late, and is dropped.'
    when 'accepted' then 'The venue acknowledged the order.'
    when 'rejected' then 'The venue rejected the order' || earmark_private.aside(s.detail) || '.'
    when 'fill'
        then case
            when s.quantity = 0 then 'A fill arrived that the venue has already taken back.'
            else format(
                '%s %s at %s%s, %s filled so far.', case o.side when 'buy' then 'Bought' else 'Sold' end, s.quantity,
                earmark_private.as_money(s.price), ' (' || s.explanation || ')', filled
            )
        end
    when 'correction'
        then case
            when s.quantity = 0
                then format('The venue took back fill %s, leaving %s filled.', s.detail, filled)
            else format(
                'The venue corrected fill %s to %s at %s%s, making %s filled.', s.detail, s.quantity,
                earmark_private.as_money(s.price), ' (' || s.explanation || ')', filled
            )
        end
    when 'fill_repeated' then format('Fill %s came twice, as it was before and after a correction.', s.detail)
    when 'cancel_requested'
        then 'Cancel requested' || earmark_private.why_cancelled(s.detail, false) || case
            when coalesce(s.quantity, s.price, s.stop_price) is null then '' else '. The amendment is withdrawn unsent'
        end
        || '. The order can still fill until the venue confirms.'
    when 'cancel_needed' then format('The cancel is needed anyway%s.', earmark_private.why_cancelled(s.detail, false))
    when 'withdrawn'
        then format(
            'Cancelled before it reached the venue%s, with 0 filled.',
            earmark_private.why_cancelled(s.detail, o.oco_with is not null)
        )
    when 'cancelled_here'
        then format(
            'The cancel has taken effect%s, with 0 filled.',
            earmark_private.why_cancelled(s.detail, o.oco_with is not null)
        )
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
            ', ', 'quantity ' || s.quantity::text, 'limit ' || earmark_private.as_money(s.price)::text,
            'stop ' || earmark_private.as_money(s.stop_price)::text
        ) || '.'
    when 'amended'
        then format(
            case
                when o.amount is null then 'The venue confirmed an amendment: the order is for %s %s.'
                else 'The venue says that the amount buys %s.'
            end,
            s.quantity,
            coalesce('with a limit of ' || earmark_private.as_money(s.price)::text, 'at market')
            || case
                when s.stop_price is null then '' else ', on ' || earmark_private.reach_in_words(o.side, s.stop_price)
            end
        ) || case s.detail when 'cancel_again' then ' The cancel is requested again.' else '' end
    when 'amend_rejected' then 'The venue refused the amendment' || earmark_private.aside(s.detail) || '.'
    when 'status' then format('The venue counts %s filled.', s.quantity)
    when 'held' then s.detail || ', and is held.'
    when 'retimed' then s.detail || ' came again with an earlier time.'
    when 'released'
        then format('The wait for late fills is over: %s filled, %s cancelled.', filled, s.quantity)
    when 'rescheduled' then 'The market''s calendar has changed, and the order''s deadline with it.'
    when 'restated' then format('Its fills were counted again across a split, making %s filled.', filled)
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

grant execute on function
earmark_private.aside, earmark_private.why_rejected, earmark_private.why_cancelled, earmark_private.reach_in_words,
earmark_private.deal_in_words, earmark_private.terms_in_words, earmark_private.what_happened, earmark_private.shares,
earmark_private.what_moved
to earmark_reader;
