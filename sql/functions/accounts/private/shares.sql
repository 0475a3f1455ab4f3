create or replace function earmark_private.free_shares(account_id text, symbol text)
returns numeric language plpgsql stable as $$
#variable_conflict use_variable
declare
    free numeric;
begin
    select p.quantity - p.reserved_quantity into free
    from earmark_private.positions as p
    where p.account_id = account_id and p.symbol = symbol;
    return greatest(free, 0);
end;
$$;

-- A position after shares have moved. `traded_at` is null if only the reservation moves. `trades` is 1 for
-- a new trade, 0 for one whose figures or time changed, and -1 for one that was busted.
create or replace function earmark_private.with_shares(
    holding earmark_private.positions, reserved numeric, traded_at timestamptz, trades integer, quantity numeric,
    cash numeric
)
returns earmark_private.positions language plpgsql immutable as $$
declare
    basis earmark_private.basis;
begin
    if trades = 1 and holding.stale_from is null and traded_at > coalesce(holding.last_traded_at, '-infinity') then
        basis := earmark_private.after_trade(
            (holding.quantity, holding.cost, holding.realized_pnl)::earmark_private.basis, quantity, cash
        );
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

create or replace function earmark_private.needs_checkpoint(
    before earmark_private.positions, after earmark_private.positions
)
returns boolean language sql immutable as $$
    select after.trades > before.trades and after.trades % earmark_private.trades_per_checkpoint() = 0
        and after.stale_from is null;
$$;

create or replace function earmark_private.move_shares(
    context earmark_private.config, account_id text, symbol text, reserved numeric,
    traded_at timestamptz default null, trades integer default 0, quantity numeric default 0, cash numeric default 0
)
returns void language plpgsql as $$
#variable_conflict use_variable
declare
    before earmark_private.positions;
    after earmark_private.positions;
begin
    select * into before from earmark_private.positions as p where p.account_id = account_id and p.symbol = symbol;
    if not found then
        insert into earmark_private.positions (account_id, symbol) values (account_id, symbol) returning * into before;
        perform earmark_private.touch_account(account_id);
    end if;

    after := earmark_private.with_shares(before, reserved, traded_at, trades, quantity, cash);
    update earmark_private.positions as p
    set
        quantity = after.quantity, reserved_quantity = after.reserved_quantity, trades = after.trades,
        last_traded_at = after.last_traded_at, stale_from = after.stale_from, cost = after.cost,
        realized_pnl = after.realized_pnl
    where p.account_id = account_id and p.symbol = symbol;

    if earmark_private.needs_checkpoint(before, after) then
        insert into earmark_private.cost_checkpoints (traded_before, account_id, symbol, basis)
        values (traded_at, account_id, symbol, (before.quantity, before.cost, before.realized_pnl));
    end if;
    if earmark_private.lacks_shares(before) or earmark_private.lacks_shares(after) then
        perform earmark_private.touch_account(account_id);
        perform earmark_private.review_shortfall(context, account_id);
    end if;
end;
$$;
