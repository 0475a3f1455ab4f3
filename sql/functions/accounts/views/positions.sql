create or replace view earmark.positions as
select
    p.account_id,
    p.symbol,
    trim_scale(p.quantity) as quantity,
    trim_scale(p.reserved_quantity) as reserved_quantity,
    earmark_private.as_money(earmark_private.quotient((now.basis).cost, p.quantity)) as average_cost,
    earmark_private.as_money((now.basis).realized_pnl) as realized_pnl,
    priced.price,
    earmark_private.as_money(coalesce(priced.value, (now.basis).cost)) as market_value,
    earmark_private.as_money(coalesce(priced.value - (now.basis).cost, 0)) as unrealized_pnl
from earmark_private.positions as p
cross join
    lateral (  -- noqa: ST05
        -- Worked out only for the columns that need it.
        select
            case
                when p.stale_from is null then (p.quantity, p.cost, p.realized_pnl)::earmark_private.basis
                else earmark_private.replayed_basis(p.account_id, p.symbol)
            end as basis
    ) as now
left join lateral (
    select
        r.price,
        trunc(p.quantity * r.price, 18) as value
    from earmark.prices as r
    where r.symbol = p.symbol
    order by r.symbol
    limit 1
) as priced on true
where p.trades > 0 or p.reserved_quantity > 0;

comment on view earmark.positions is
'Each holding, with its average cost and profit in execution order. Fees count in the cost of a buy and '
'against the proceeds of a sale. A holding with no price is valued at cost.';
grant select on earmark.positions to earmark_reader;
