create or replace function earmark_private.empty_position(account_id text, symbol text)
returns earmark_private.positions language plpgsql immutable as $$
declare
    holding earmark_private.positions;
begin
    holding.account_id := account_id;
    holding.symbol := symbol;
    holding.quantity := 0;
    holding.reserved_quantity := 0;
    holding.cost := 0;
    holding.realized_pnl := 0;
    holding.income := 0;
    holding.receivable := 0;
    holding.trades := 0;
    return holding;
end;
$$;

create or replace function earmark_private.basis_of(holding earmark_private.positions)
returns earmark_private.basis language sql immutable as $$
    select (holding.quantity, holding.cost, holding.realized_pnl)::earmark_private.basis;
$$;

create or replace function earmark_private.load_position(account_id text, symbol text)
returns earmark_private.positions language plpgsql stable as $$
#variable_conflict use_variable
declare
    stored record;
    holding earmark_private.positions;
begin
    -- An empty one if the account has never held the symbol.
    select p as holding into stored
    from earmark_private.positions as p
    where p.account_id = account_id and p.symbol = symbol;
    if found then
        return stored.holding;
    end if;
    holding := earmark_private.empty_position(account_id, symbol);
    select greatest(
        (select x.effective_at from earmark_private.actions as x where x.symbol = symbol order by 1 desc limit 1),
        (select max(x.effective_at + interval '0') from earmark_private.actions as x where x.new_symbol = symbol)
    )
    into holding.replay_before;
    -- Its first movement has the actions replayed, unless that comes after them all.
    holding.reshaped_at := holding.replay_before;
    return holding;
end;
$$;

create or replace function earmark_private.free_shares(account_id text, symbol text, holding earmark_private.positions)
returns numeric language plpgsql stable as $$
begin
    if holding.symbol is null then
        holding := earmark_private.load_position(account_id, symbol);
    end if;
    return greatest(holding.quantity - holding.reserved_quantity, 0);
end;
$$;

create or replace function earmark_private.with_shares(
    holding earmark_private.positions, reserved numeric, traded_at timestamptz, trades integer, quantity numeric,
    cash numeric, placed_at timestamptz default null
)
returns earmark_private.positions language plpgsql immutable as $$
declare
    basis earmark_private.basis;
begin
    -- A position after shares have moved. `traded_at` is null if only the reservation moves. `trades` is 1 for a new
    -- trade, 0 for one whose figures or time changed, and -1 for one that was busted. `placed_at` is its order's.
    -- A `traded_at` of '-infinity' asks for a replay.
    if traded_at < holding.replay_before or placed_at < holding.reshaped_at or traded_at = '-infinity' then
        -- A corporate action lies in between, so these figures cannot be added. The writer replays the stored facts.
        holding.stale_from := '-infinity';
        return holding;
    elsif trades = 1 and holding.stale_from is null and traded_at > coalesce(holding.last_traded_at, '-infinity') then
        basis := earmark_private.after_trade(earmark_private.basis_of(holding), quantity, cash);
        holding.cost := basis.cost;
        holding.realized_pnl := basis.realized_pnl;
    else
        holding.stale_from := least(holding.stale_from, traded_at);
    end if;
    holding.quantity := holding.quantity + quantity;
    holding.reserved_quantity := holding.reserved_quantity + reserved;
    holding.trades := holding.trades + trades;
    holding.last_traded_at := greatest(holding.last_traded_at, traded_at);
    return holding;
end;
$$;

create or replace function earmark_private.lacks_shares(holding earmark_private.positions)
returns boolean language sql immutable as $$
    select holding.quantity < holding.reserved_quantity;
$$;

create or replace function earmark_private.needs_replay(holding earmark_private.positions)
returns boolean language sql immutable as $$
    select (holding.stale_from = '-infinity') is true;
$$;

create or replace function earmark_private.checkpoints_between(
    before earmark_private.positions, after earmark_private.positions
)
returns earmark_private.cost_checkpoints[] language sql immutable as $$
    select case
        when after.trades % earmark_private.trades_per_checkpoint() = 0 and after.trades > before.trades
            and after.stale_from is null
            then array[earmark_private.new_checkpoint(before, after.last_traded_at, earmark_private.basis_of(before))]
    end;
$$;

create or replace function earmark_private.move_shares(
    context earmark_private.config, account earmark_private.accounts, symbol text, traded_at timestamptz,
    trades integer default 0, quantity numeric default 0, cash numeric default 0
)
returns void language plpgsql as $$
declare
    before earmark_private.positions := earmark_private.load_position(account.account_id, symbol);
    after earmark_private.positions := earmark_private.with_shares(before, 0, traded_at, trades, quantity, cash);
begin
    -- For a position that moves without an order's step. The fact is stored already.
    perform earmark_private.write_balances(
        context, array[account], array[after], earmark_private.checkpoints_between(before, after), account.account_id
    );
end;
$$;

create or replace function earmark_private.cost_time(
    account earmark_private.accounts, symbol text, acquired_at timestamptz, effective_at timestamptz
)
returns timestamptz language plpgsql stable as $$
#variable_conflict use_variable
begin
    -- Where deposited shares stand in the order of cost: at acquired_at, but not across a corporate action.
    return (
        select greatest(
            max(x.effective_at) filter (where x.effective_at <= effective_at),
            least(
                acquired_at, min(x.effective_at) filter (where x.effective_at > effective_at) - interval '1 microsecond'
            )
        )
        from (
            select a as action from earmark_private.actions as a where a.symbol = symbol
            union all
            select a from earmark_private.actions as a where a.new_symbol = symbol
        ) as own
        cross join lateral (select (own.action).effective_at) as x
        where earmark_private.applies_to(own.action, account)
    );
end;
$$;
