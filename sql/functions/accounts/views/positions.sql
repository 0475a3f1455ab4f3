create or replace function earmark_private.price_for_shares(
    symbol text, clock timestamptz, actions_through timestamptz
)
returns numeric language plpgsql stable security definer
set search_path = pg_catalog, pg_temp set plan_cache_mode = force_generic_plan as $$
#variable_conflict use_variable
declare
    price numeric := (select r.price from earmark.prices as r where r.symbol = symbol collate "C");
begin
    -- The price of the shares that an account has at this reading of the clock. earmark.prices reads the clock for
    -- itself, and an action may have taken effect in between. After the clock is set back, the shares are of a later
    -- time than the price.
    if earmark_private.next_action_time(clock) <= earmark.clock() then
        price := earmark_private.price_at(symbol, clock, false);
    end if;
    return earmark_private.price_after_actions(symbol, price, clock, actions_through);
end;
$$;

create or replace function earmark_private.is_reshaped_between(symbol text, since timestamptz, through timestamptz)
returns boolean language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
begin
    -- Has it a split, a rename or a delisting in that time?
    return exists (
        select from earmark_private.actions as x
        where x.symbol = $1 collate "C" and x.kind <> 'dividend' and x.effective_at > since and x.effective_at <= through
    );
end;
$$;

grant execute on function earmark_private.price_for_shares, earmark_private.is_reshaped_between to earmark_reader;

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
    -- Speed: earmark.prices is dear to plan. It gives the newest stored price, or in a backtest the last close, unless
    -- the two kinds tie or a corporate action has come since.
    select
        earmark_private.as_money(case
            when
                (newest.quote).as_of is not null and not (a.has_actions and earmark_private.is_reshaped_between(
                    p.symbol, (newest.quote).as_of, greatest(a.clock, a.actions_through)
                ))
                then (newest.quote).price
            when a.has_actions or newest.is_priced
                then earmark_private.price_for_shares(p.symbol, a.clock, a.actions_through)
        end) as price
    from (
        select
            count(*) > 0 as is_priced,
            case
                when max(r.as_of) <= a.clock and (count(*) = 1 or min(r.as_of) < max(r.as_of))
                    then (array_agg(r order by r.as_of desc))[1]  -- noqa: RF02, RF03
                when bool_and(r.kind = 'end_of_day') then earmark_private.close_at(p.symbol, a.clock)
            end as quote
        from earmark_private.prices as r
        where r.symbol = p.symbol
    ) as newest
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
