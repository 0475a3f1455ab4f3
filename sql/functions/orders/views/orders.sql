create or replace view earmark.orders as
select
    o.account_id,
    o.order_id,
    o.symbol,
    o.side::text as side,
    o.state::text as state,
    earmark_private.reason_of(o) as reason,
    earmark_private.quantity_of(o) as quantity,
    o.filled_quantity::numeric as filled_quantity,
    case
        when not o.live then 0 when o.ordered_quantity is not null then trim_scale(earmark_private.unfilled(o))
    end as open_quantity,
    case when o.live then 0 else trim_scale(earmark_private.unfilled(o)) end as cancelled_quantity,
    earmark_private.as_money(o.limit_price) as limit_price,
    earmark_private.as_money(o.price_cap) as price_cap,
    earmark_private.as_money(earmark_private.quotient(o.notional, o.filled_quantity)) as average_price,
    earmark_private.as_money(o.reserved) as reserved,
    earmark_private.as_money(o.spent) as spent,
    earmark_private.as_money(earmark_private.released_by(o)) as released,
    case
        when earmark_private.awaits_late_fills(o)
            then earmark_private.release_due_at(least(o.cancelled_at, o.cancel_received_at))
    end as release_due_at,
    earmark_private.waiting_for(o) as waiting_for,
    coalesce((
        select true
        from earmark_private.incidents as i
        where
            i.owner_id = o.account_id and i.subject = o.order_id and i.owner_kind = 'account' and i.resolved_at is null
        order by i.kind
        limit 1
    ), false) as needs_attention,
    o.venue_order_id,
    o.version,
    o.placed_at,
    o.reserved_quantity::numeric as reserved_quantity,
    o.time_in_force::text as time_in_force,
    o.expires_at,
    o.pending_amend_id,
    o.live,
    earmark_private.as_money(o.stop_price) as stop_price,
    earmark_private.as_money(o.amount) as amount,
    o.parent_order_id,
    o.oco_with,
    o.triggered_at,
    earmark_private.as_money(o.spent - case o.side when 'buy' then o.notional else -o.notional end) as fees,
    o.venue_options
from earmark_private.orders as o;

comment on view earmark.orders is
'Each order as the facts imply it. reserved is the cash that it holds now (a sale holds reserved_quantity, '
'in shares), and waiting_for says why. released is the part of its budget that it neither spent nor holds. '
'spent includes fees, and is negative for a sale. quantity is null until it is known, as for an amount. '
'Filter on live for the unfinished orders: it is indexed.';
grant select on earmark.orders to earmark_reader;
