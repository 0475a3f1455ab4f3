-- Each position's cost, profit and income, its checkpoints, and what corporate actions moved, against a replay of all
-- its history from the first trade.

create or replace function earmark_private.audited_history(account_id text)
returns table (
    account text, family text, symbol text, what text, shares numeric, cost numeric, profit numeric, trades bigint,
    income numeric, receivable numeric, action earmark_private.actions, is_paid boolean
)
language sql stable as $$
    -- The history of each family of symbols in order, with each stored figure at the point at which it claims to hold.
    -- Costs from stale_from on are not shown to anybody: readers replay those trades.
    with families as (
        select f.symbol, min(f.relative collate "C") as name
        from earmark_private.families_of(array(
            select x.symbol from earmark_private.actions as x where x.new_symbol is not null
            union
            select x.new_symbol from earmark_private.actions as x where x.new_symbol is not null
        )) as f
        group by f.symbol
    ),

    posted as (
        select e.account_id, e.action_id, e.symbol, sum(e.quantity) as quantity, sum(e.cash) as cash
        from earmark_private.action_entries as e
        where $1 is null or e.account_id = $1
        group by e.account_id, e.action_id, e.symbol
    )

    select
        e.account_id, coalesce(families.name, e.symbol), e.symbol, e.what, e.shares, e.cost, e.profit, e.trades,
        e.income, e.receivable, e.action, e.is_paid
    from (
        select
            f.account collate "C" as account_id, f.symbol collate "C" as symbol, f.executed_at as at, 7 as rank,
            f.ordinal, f.order_id collate "C" as order_id, f.fill_id collate "C" as id, 'trade' as what, f.shares,
            f.spent as cost, null::numeric as profit, null::bigint as trades, null::numeric as income,
            null::numeric as receivable, null::earmark_private.actions as action, null::boolean as is_paid
        from earmark_private.audited_fills($1) as f
        where f.quantity > 0
        union all
        select
            t.account_id, t.symbol,
            case t.kind
                when 'shares' then earmark_private.cost_time(a, t.symbol, t.acquired_at, t.effective_at)
                else t.effective_at
            end,
            case t.kind when 'shares_out' then 8 else 6 end, null, null, t.transfer_id,
            case t.kind when 'income' then 'income' else 'trade' end,
            case t.kind when 'shares' then t.quantity else -t.quantity end,
            coalesce(trunc(t.quantity * t.price, 18), -t.amount), null, null, t.amount, null, null, null
        from earmark_private.transfers as t
        inner join earmark_private.accounts as a on t.account_id = a.account_id
        where t.symbol is not null and ($1 is null or t.account_id = $1)
        union all
        select
            p.account_id, p.symbol, x.effective_at, x.rank, null, null, x.action_id, 'action',
            coalesce(posted.quantity, 0), coalesce(posted.cash, 0), null, null, null, null, x,
            x.pay_at <= a.actions_through
        from earmark_private.positions as p
        inner join earmark_private.accounts as a on p.account_id = a.account_id
        inner join earmark_private.actions as x on p.symbol = x.symbol and earmark_private.applies_to(x, a)
        left join posted on (p.account_id, x.action_id, p.symbol) = (posted.account_id, posted.action_id, posted.symbol)
        where $1 is null or p.account_id = $1
        union all
        select
            c.account_id, c.symbol, c.traded_before, 5, null, null, null,
            'its checkpoint at ' || earmark_private.iso(c.traded_before),
            (c.basis).quantity, (c.basis).cost, (c.basis).realized_pnl, null, null, null, null, null
        from earmark_private.cost_checkpoints as c
        inner join earmark_private.positions as p on c.account_id = p.account_id and c.symbol = p.symbol
        where c.traded_before <= coalesce(p.stale_from, 'infinity') and ($1 is null or c.account_id = $1)
        union all
        select
            p.account_id, p.symbol, 'infinity', 0, null, null, null, 'the position', stored.quantity, stored.cost,
            stored.realized_pnl, stored.trades, p.income, p.receivable, null, null
        from earmark_private.positions as p
        left join lateral (select p.* where p.stale_from is null) as stored on true
        where $1 is null or p.account_id = $1
    ) as e
    left join families on e.symbol = families.symbol
    order by
        e.account_id, coalesce(families.name, e.symbol), e.at, e.rank, e.ordinal nulls first,
        e.what = 'trade' and e.shares < 0, e.order_id, e.id;
$$;

create or replace function earmark_private.audited_trade(held earmark_private.positions, shares numeric, cash numeric)
returns earmark_private.positions language plpgsql immutable as $$
declare
    closed numeric := least(abs(shares), abs(held.quantity));
    part numeric;
    gain numeric;
begin
    -- The shares that it closes give up their part of the cost, against their part of its cash. With no cash they leave
    -- at cost.
    if sign(shares) * sign(held.quantity) < 0 then
        part := earmark_private.quotient(held.cost * closed, abs(held.quantity));
        gain := coalesce(-earmark_private.quotient(cash * closed, abs(shares)) - part, 0);
        cash := coalesce(cash, -part);
        held.realized_pnl := held.realized_pnl + gain;
        held.cost := held.cost + gain;
    end if;
    held.quantity := held.quantity + shares;
    held.cost := held.cost + coalesce(cash, 0);
    return held;
end;
$$;

create or replace function earmark_private.check_costs(account_id text)
returns setof earmark.violation language plpgsql stable as $$
declare
    line record;
    account text;
    family text;
    symbols text[];
    positions earmark_private.positions[];
    held earmark_private.positions;
    heir earmark_private.positions;
    action earmark_private.actions;
    moved numeric;
    paid numeric;
    wrong text;
begin
    for line in select * from earmark_private.audited_history(account_id) loop
        if (line.account, line.family) is distinct from (account, family) then
            account := line.account;
            family := line.family;
            symbols := array[]::text[];
            positions := null;
        end if;
        action := line.action;
        if line.symbol <> all(symbols) then
            symbols := symbols || line.symbol;
            positions := positions || earmark_private.empty_position(account, line.symbol);
        end if;
        if action.new_symbol is not null and action.new_symbol <> all(symbols) then
            symbols := symbols || action.new_symbol::text;
            positions := positions || earmark_private.empty_position(account, action.new_symbol);
        end if;
        held := positions[array_position(symbols, line.symbol)];
        wrong := '';

        if line.what = 'trade' then
            held := earmark_private.audited_trade(held, line.shares, line.cost);
            held.trades := held.trades + 1;
        elsif line.what = 'income' then
            held.income := held.income + line.income;
        elsif line.what = 'action' then
            moved := -held.quantity;
            paid := coalesce(trunc(held.quantity * action.amount, 18), 0);
            if action.kind = 'dividend' then
                moved := 0;
                held.receivable := held.receivable + case when line.is_paid then 0 else paid end;
                paid := case when line.is_paid then paid else 0 end;
                held.income := held.income + paid;
            elsif action.kind = 'split' then
                held.quantity := earmark_private.quotient(held.quantity * action.new_shares, action.old_shares);
                moved := moved + held.quantity;
            elsif action.kind = 'delisting' then
                held := earmark_private.audited_trade(held, moved, -paid);
            else
                heir := earmark_private.audited_trade(
                    positions[array_position(symbols, action.new_symbol::text)], held.quantity, held.cost
                );
                heir.realized_pnl := heir.realized_pnl + held.realized_pnl;
                heir.income := heir.income + held.income;
                heir.receivable := heir.receivable + held.receivable;
                heir.trades := heir.trades + held.trades;
                positions[array_position(symbols, action.new_symbol::text)] := heir;
                held := earmark_private.empty_position(account, line.symbol);
            end if;
            wrong := concat_ws(
                '; ',
                earmark_private.mismatch('the quantity moved', line.shares, trim_scale(moved)),
                earmark_private.mismatch('the cash moved', line.cost, trim_scale(paid))
            );
        else
            wrong := concat_ws(
                '; ',
                earmark_private.mismatch('the quantity', coalesce(line.shares, held.quantity), held.quantity),
                earmark_private.mismatch('the cost', coalesce(line.cost, held.cost), trim_scale(held.cost)),
                earmark_private.mismatch(
                    'realized_pnl', coalesce(line.profit, held.realized_pnl), trim_scale(held.realized_pnl)
                ),
                earmark_private.mismatch('the number of trades', coalesce(line.trades, held.trades), held.trades),
                earmark_private.mismatch('income', coalesce(line.income, held.income), trim_scale(held.income)),
                earmark_private.mismatch(
                    'receivable', coalesce(line.receivable, held.receivable), trim_scale(held.receivable)
                )
            );
        end if;
        positions[array_position(symbols, line.symbol)] := held;

        if wrong <> '' and line.what = 'action' then
            return next (
                'action_follows_from_facts'::text, account, null::text, format('action %s: %s', action.action_id, wrong)
            );
        elsif wrong <> '' then
            return next (
                'cost_follows_from_trades'::text, account, null::text,
                format('%s, %s: %s', line.symbol, line.what, wrong)
            );
        end if;
    end loop;
end;
$$;
