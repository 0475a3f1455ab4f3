create or replace function earmark_private.after_trade(basis earmark_private.basis, quantity numeric, cash numeric)
returns earmark_private.basis language plpgsql immutable as $$
declare
    closed numeric;
    realized numeric := 0;
begin
    -- The average-cost method. `quantity` is negative for a sale; `cash` is what the trade spent, fees included, so a
    -- sale's is negative too. The part of a trade that reduces the position realises profit, and the rest opens or
    -- adds to it. (A position is negative only where a venue sold shares twice.)
    if cash is null then
        -- Shares that leave at cost.
        cash := coalesce(
            -earmark_private.quotient(basis.cost * least(-quantity, basis.quantity), greatest(basis.quantity, 0)), 0
        );
    elsif quantity * basis.quantity < 0 then
        closed := least(abs(quantity), abs(basis.quantity));
        realized := -earmark_private.quotient(cash * closed, abs(quantity))
            - earmark_private.quotient(basis.cost * closed, abs(basis.quantity));
    end if;
    return (basis.quantity + quantity, basis.cost + cash + realized, basis.realized_pnl + realized);
end;
$$;

create or replace function earmark_private.trades_per_checkpoint()
returns integer language sql immutable
return 100;

create or replace function earmark_private.new_checkpoint(
    holding earmark_private.positions, traded_before timestamptz, basis earmark_private.basis
)
returns earmark_private.cost_checkpoints language sql immutable as $$
    select (traded_before, holding.account_id, holding.symbol, basis)::earmark_private.cost_checkpoints;
$$;

create or replace function earmark_private.replay_cost(holding earmark_private.positions)
returns setof earmark_private.cost_checkpoints language plpgsql stable as $$
declare
    point earmark_private.cost_checkpoints;
    trade record;
    since_checkpoint integer := 0;
    previous_at timestamptz;
begin
    -- Replays a position from its last sound checkpoint. Returns the checkpoints on the way, and last, before
    -- 'infinity', the present basis. At one instant deposits go first, then fills as their orders were placed, and then
    -- withdrawals. Orders from release 0.1.0 have no ordinal: their buys go before their sales. No corporate action
    -- lies in the way, because replay_books leaves a checkpoint behind the last.
    select * into point
    from earmark_private.cost_checkpoints as c
    where c.account_id = holding.account_id and c.symbol = holding.symbol and c.traded_before <= holding.stale_from
    order by c.traded_before desc
    limit 1;
    if not found then
        point := earmark_private.new_checkpoint(holding, '-infinity', (0, 0, 0)::earmark_private.basis);
    end if;

    for trade in
        select t.executed_at, t.quantity, t.cash
        from earmark_private.trades as t
        where t.symbol = holding.symbol and t.account_id = holding.account_id and t.executed_at >= point.traded_before
        order by t.executed_at, t.rank, t.ordinal nulls first, t.quantity < 0, t.order_id, t.trade_id
    loop
        if since_checkpoint >= earmark_private.trades_per_checkpoint() and trade.executed_at > previous_at then
            point.traded_before := trade.executed_at;
            since_checkpoint := 0;
            return next point;
        end if;
        point.basis := earmark_private.after_trade(point.basis, trade.quantity, trade.cash);
        since_checkpoint := since_checkpoint + 1;
        previous_at := trade.executed_at;
    end loop;
    point.traded_before := 'infinity';
    return next point;
end;
$$;

create or replace function earmark_private.replayed_basis(account_id text, symbol text)
returns earmark_private.basis language plpgsql stable security definer
set search_path = pg_catalog, pg_temp set enable_seqscan = off set jit = off as $$
#variable_conflict use_variable
begin
    -- For the views, which call it only while a position is stale.
    return (
        select r.basis
        from earmark_private.positions as p, earmark_private.replay_cost(p) as r
        where p.account_id = account_id and p.symbol = symbol and r.traded_before = 'infinity'
    );
end;
$$;

grant execute on function earmark_private.replayed_basis to earmark_reader;

create or replace function earmark_private.store_replayed_cost(account_id text, symbol text)
returns void language plpgsql as $$
#variable_conflict use_variable
declare
    holding earmark_private.positions := earmark_private.load_position(account_id, symbol);
    point earmark_private.cost_checkpoints;
    points earmark_private.cost_checkpoints[];
begin
    if holding.stale_from is null then
        return;
    end if;

    delete from earmark_private.cost_checkpoints as c
    where c.account_id = account_id and c.symbol = symbol and c.traded_before > holding.stale_from;
    for point in select * from earmark_private.replay_cost(holding) loop
        exit when point.traded_before = 'infinity';
        points := points || point;
    end loop;
    holding.cost := (point.basis).cost;
    holding.realized_pnl := (point.basis).realized_pnl;
    holding.stale_from := null;
    perform earmark_private.write_balances(null, null, array[holding], points);
end;
$$;
