create or replace function earmark_private.is_near_action(symbol text, clock timestamptz)
returns boolean language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
    since timestamptz := clock - interval '1 day';
begin
    -- Can a split, a rename or a delisting lie between two readings of the clock in one query? None runs for a day.
    return exists (
        select from earmark_private.actions as x
        where x.symbol = symbol collate "C" and x.kind <> 'dividend' and x.effective_at > since
        union all
        select from earmark_private.actions as x where x.new_symbol = symbol collate "C" and x.effective_at > since
    );
end;
$$;

grant execute on function earmark_private.is_near_action to earmark_reader;

create or replace view earmark_private.holdings as
select
    a.account_id,
    a.funded - a.spent as cash,
    p.symbol,
    p.quantity,
    p.reserved_quantity,
    p.income,
    p.receivable,
    p.trades > 0 or p.reserved_quantity > 0 or p.income <> 0 as is_shown,
    -- Worked out only for the columns that need it.
    case
        when p.stale_from is null then (p.quantity, p.cost, p.realized_pnl)::earmark_private.basis
        else earmark_private.replayed_basis(p.account_id, p.symbol)
    end as basis,
    priced.price
from earmark_private.current_accounts as a
left join lateral (
    select * from earmark_private.positions as stored  -- noqa: AM04, LT09
    where stored.account_id = a.account_id and (stored.symbol = any((a.books).symbols)) is not true  -- noqa: RF03
    union all
    select * from earmark_private.positions_in(a.books)  -- noqa: AM04, LT09
    where (a.books).account_id is not null
) as p on true
left join lateral (  -- noqa: ST05
    -- earmark.prices reads the clock for itself, and an action could take effect between the two readings. So around
    -- the time of one, the price goes by the same clock as the shares.
    select
        case
            when a.clock is not null and earmark_private.is_near_action(p.symbol, a.clock)
                then
                    earmark_private.as_money(earmark_private.price_after_actions(
                        p.symbol, earmark_private.price_at(p.symbol, a.clock, false), a.clock, a.actions_through
                    ))
            else (
                select r.price from earmark.prices as r
                where r.symbol = p.symbol
                order by r.symbol
                limit 1
            )
        end as price
    offset 0  -- noqa: AM09, PRS
) as priced on true;

comment on view earmark_private.holdings is
'Each account''s cash beside each of its positions, or beside nulls, so that one query sees both at one time.';

create or replace function earmark_private.market_value(quantity numeric, price numeric, cost numeric)
returns numeric language sql immutable
return coalesce(trunc(quantity * price, 18), cost);

grant execute on function earmark_private.market_value to earmark_reader;

create or replace view earmark.positions as
select
    h.account_id,
    h.symbol,
    trim_scale(h.quantity) as quantity,
    trim_scale(h.reserved_quantity) as reserved_quantity,
    earmark_private.as_money(earmark_private.quotient((h.basis).cost, h.quantity)) as average_cost,
    earmark_private.as_money((h.basis).realized_pnl) as realized_pnl,
    h.price,
    earmark_private.as_money(earmark_private.market_value(h.quantity, h.price, (h.basis).cost)) as market_value,
    earmark_private.as_money(coalesce(trunc(h.quantity * h.price, 18) - (h.basis).cost, 0)) as unrealized_pnl,
    earmark_private.as_money(h.income) as income
from earmark_private.holdings as h
where h.is_shown;

comment on view earmark.positions is
'Each holding, with its average cost and profit in execution order. Fees count in the cost of a buy and '
'against the proceeds of a sale. A holding with no price is valued at cost. income is what it has been paid.';
grant select on earmark.positions to earmark_reader;
