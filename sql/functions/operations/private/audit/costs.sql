-- Each position's cost and profit, and its checkpoints, against a replay of all its trades from the first.

create or replace function earmark_private.audited_positions(account_id text)
returns table (account text, symbol text, what text, shares numeric, cost numeric, profit numeric, trades bigint)
language sql stable as $$
    -- Each position's trades in order, with each stored figure at the point at which it claims to hold. Figures from
    -- stale_from on are not shown to anybody: readers replay those trades.
    select e.account_id, e.symbol, e.what, e.shares, e.cost, e.profit, e.trades
    from (
        select
            f.account_id, o.symbol, f.venue_time as at, 2 as rank, o.ordinal, o.side = 'sell' as is_sale, f.order_id,
            f.report_id as trade_id, 'trade' as what, direction.sign * f.booked_quantity as shares,
            direction.sign * trunc(f.booked_quantity * f.booked_price, 18) + f.booked_fee as cost,
            null::numeric as profit, null::bigint as trades
        from earmark_private.reports as f
        inner join earmark_private.orders as o on f.account_id = o.account_id and f.order_id = o.order_id
        cross join lateral (values (case o.side when 'buy' then 1 else -1 end)) as direction (sign)
        where f.kind = 'fill' and f.booked_quantity > 0 and ($1 is null or f.account_id = $1)
        union all
        select
            t.account_id, t.symbol, t.acquired_at, 1, null, null, null, t.transfer_id, 'trade', t.quantity,
            trunc(t.quantity * t.price, 18), null, null
        from earmark_private.transfers as t
        where t.kind = 'shares' and ($1 is null or t.account_id = $1)
        union all
        select
            c.account_id, c.symbol, c.traded_before, 0, null, null, null, null,
            'its checkpoint at ' || earmark_private.iso(c.traded_before),
            (c.basis).quantity, (c.basis).cost, (c.basis).realized_pnl, null
        from earmark_private.cost_checkpoints as c
        inner join earmark_private.positions as p on c.account_id = p.account_id and c.symbol = p.symbol
        where c.traded_before <= coalesce(p.stale_from, 'infinity') and ($1 is null or c.account_id = $1)
        union all
        select
            p.account_id, p.symbol, 'infinity', 0, null, null, null, null, 'the position', p.quantity, p.cost,
            p.realized_pnl, p.trades
        from earmark_private.positions as p
        where p.stale_from is null and ($1 is null or p.account_id = $1)
    ) as e
    order by e.account_id, e.symbol, e.at, e.rank, e.ordinal nulls first, e.is_sale, e.order_id, e.trade_id;
$$;

create or replace function earmark_private.check_costs(account_id text)
returns setof earmark.violation language plpgsql stable as $$
declare
    line record;
    account text;
    symbol text;
    shares numeric;
    cost numeric;
    profit numeric;
    trades bigint;
    closed numeric;
    gain numeric;
    wrong text;
begin
    for line in select * from earmark_private.audited_positions(account_id) loop
        if (line.account, line.symbol) is distinct from (account, symbol) then
            account := line.account;
            symbol := line.symbol;
            shares := 0;
            cost := 0;
            profit := 0;
            trades := 0;
        end if;

        if line.what = 'trade' then
            -- The shares that it closes give up their part of the cost, against their part of its cash.
            if sign(line.shares) = -sign(shares) then
                closed := least(abs(line.shares), abs(shares));
                gain := -earmark_private.quotient(line.cost * closed, abs(line.shares))
                    - earmark_private.quotient(cost * closed, abs(shares));
                profit := profit + gain;
                cost := cost + gain;
            end if;
            shares := shares + line.shares;
            cost := cost + line.cost;
            trades := trades + 1;
            continue;
        end if;

        wrong := concat_ws(
            '; ',
            earmark_private.mismatch('the quantity', line.shares, shares),
            earmark_private.mismatch('the cost', line.cost, trim_scale(cost)),
            earmark_private.mismatch('realized_pnl', line.profit, trim_scale(profit)),
            earmark_private.mismatch('the number of trades', coalesce(line.trades, trades), trades)
        );
        if wrong <> '' then
            return next (
                'cost_follows_from_trades'::text, account, null::text, format('%s, %s: %s', symbol, line.what, wrong)
            );
        end if;
    end loop;
end;
$$;
