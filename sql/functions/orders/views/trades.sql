-- All that a position is made of, for the replay of its average cost. Sales are negative, and shares that leave at cost
-- have no cash. A fill is under its order's symbol. rank orders the trades of one instant, after the corporate actions.
create or replace view earmark_private.trades as
select
    f.account_id,
    f.symbol,
    f.venue_time as executed_at,
    f.order_id,
    f.report_id as trade_id,
    case o.side when 'buy' then 1 else -1 end * f.booked_quantity - coalesce(f.booked_fee_quantity, 0) as quantity,
    earmark_private.cost_of(o.side, f.booked_quantity, f.booked_price, f.booked_fee, f.booked_value) as cash,
    o.ordinal,
    7 as rank,
    o.placed_at,
    f.venue_time as effective_at,
    null::timestamptz as acquired_at
from earmark_private.reports as f
cross join
    lateral (
        select
            ord.side,
            ord.ordinal,
            ord.placed_at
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
    case
        when t.acquired_at <> t.effective_at
            then (
                select earmark_private.cost_time(a, t.symbol, t.acquired_at, t.effective_at)  -- noqa: RF02
                from earmark_private.accounts as a
                where a.account_id = t.account_id
            )
        else t.effective_at
    end as executed_at,
    '' as order_id,
    t.transfer_id as trade_id,
    case t.kind when 'shares' then t.quantity else -t.quantity end as quantity,
    case t.kind when 'shares' then earmark_private.cut(t.quantity * t.price) else -t.amount end as cash,
    null as ordinal,
    case t.kind when 'shares' then 6 else 8 end as rank,
    null as placed_at,
    t.effective_at,
    t.acquired_at
from earmark_private.transfers as t
where t.symbol is not null and t.quantity is not null;
