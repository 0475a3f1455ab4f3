-- All that a position is made of, for the replay of its average cost. Sales are negative.
create or replace view earmark_private.trades as
select
    f.account_id,
    f.symbol,
    f.venue_time as executed_at,
    f.order_id,
    f.report_id as trade_id,
    case o.side when 'buy' then f.booked_quantity else -f.booked_quantity end as quantity,
    earmark_private.cost_of(o.side, f.booked_quantity, f.booked_price, f.booked_fee) as cash,
    o.ordinal
from earmark_private.reports as f
cross join
    lateral (
        select
            ord.side,
            ord.ordinal
        from earmark_private.orders as ord
        where ord.account_id = f.account_id and ord.order_id = f.order_id
        -- A fence, so that each fill looks up its own order.
        offset 0  -- noqa: AM09
    ) as o
where f.symbol is not null and f.booked_quantity > 0
union all
select
    t.account_id,
    t.symbol,
    t.acquired_at as executed_at,
    '' as order_id,
    t.transfer_id as trade_id,
    t.quantity,
    earmark_private.cost_of('buy', t.quantity, t.price, 0) as cash,
    null as ordinal
from earmark_private.transfers as t
where t.symbol is not null;
