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

-- The one writer of holdings. `traded_at` is null if only the reservation moves. `trades` is 1 for a new
-- trade, 0 for one whose figures or time changed, and -1 for one that was busted.
create or replace function earmark_private.move_shares(
    context earmark_private.config, account_id text, symbol text, reserved numeric,
    traded_at timestamptz default null, trades integer default 0, quantity numeric default 0, cash numeric default 0
)
returns void language plpgsql as $$
#variable_conflict use_variable
declare
    holding earmark_private.positions;
    basis earmark_private.basis;
begin
    select * into holding from earmark_private.positions as p where p.account_id = account_id and p.symbol = symbol;
    if not found then
        insert into earmark_private.positions (account_id, symbol) values (account_id, symbol) returning * into holding;
        perform earmark_private.touch_account(account_id);
    end if;

    basis := (holding.quantity, holding.cost, holding.realized_pnl);
    if trades = 1 and holding.stale_from is null and traded_at > coalesce(holding.last_traded_at, '-infinity') then
        if (holding.trades + 1) % earmark_private.trades_per_checkpoint() = 0 then
            insert into earmark_private.cost_checkpoints values (traded_at, account_id, symbol, basis);
        end if;
        basis := earmark_private.after_trade(basis, quantity, cash);
    else
        holding.stale_from := least(holding.stale_from, traded_at);
    end if;

    update earmark_private.positions as p
    set
        quantity = p.quantity + quantity,
        reserved_quantity = p.reserved_quantity + reserved,
        trades = p.trades + trades,
        last_traded_at = greatest(p.last_traded_at, traded_at),
        stale_from = holding.stale_from,
        cost = basis.cost,
        realized_pnl = basis.realized_pnl
    where p.account_id = account_id and p.symbol = symbol;

    if holding.quantity - holding.reserved_quantity + least(quantity - reserved, 0) < 0 then
        perform earmark_private.touch_account(account_id);
        perform earmark_private.review_shortfall(context, account_id);
    end if;
end;
$$;
