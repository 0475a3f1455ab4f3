create or replace function earmark_private.write_balances(
    context earmark_private.config, accounts earmark_private.accounts[],
    positions earmark_private.positions[] default null, checkpoints earmark_private.cost_checkpoints[] default null,
    short_account_id text default null
)
returns boolean language plpgsql as $$
declare
    account earmark_private.accounts;
    holding earmark_private.positions;
    updated integer;
begin
    -- With write_income_and_actions, the one writer of accounts and positions. `short_account_id` names an account that
    -- was or is short, or has a position that needs_replay.
    -- A position's account is written even if it does not change. Above READ COMMITTED a lock alone would not tell a
    -- later transaction that its snapshot misses the position.
    -- Planner: "= any(array[...])" keeps each update a probe of the index for each row.
    if cardinality(accounts) = 1 then
        -- Speed: the same update, without the join that is a quarter of its cost for one row.
        account := accounts[array_lower(accounts, 1)];
        update earmark_private.accounts as stored
        set
            funded = account.funded, spent = account.spent, reserved = account.reserved, entries = account.entries,
            filled_orders = account.filled_orders, cancelled_orders = account.cancelled_orders,
            rejected_orders = account.rejected_orders
        where stored.account_id = account.account_id;
    else
        update earmark_private.accounts as stored
        set
            funded = a.funded, spent = a.spent, reserved = a.reserved, entries = a.entries,
            filled_orders = a.filled_orders, cancelled_orders = a.cancelled_orders, rejected_orders = a.rejected_orders
        from unnest(accounts) as a
        where stored.account_id = any(array[a.account_id]);
    end if;

    if positions is not null then
        if cardinality(positions) = 1 then
            holding := positions[array_lower(positions, 1)];
            update earmark_private.positions as stored
            set
                quantity = holding.quantity, reserved_quantity = holding.reserved_quantity, trades = holding.trades,
                last_traded_at = holding.last_traded_at, stale_from = holding.stale_from, cost = holding.cost,
                realized_pnl = holding.realized_pnl
            where stored.account_id = holding.account_id and stored.symbol = holding.symbol;
        else
            update earmark_private.positions as stored
            set
                quantity = p.quantity, reserved_quantity = p.reserved_quantity, trades = p.trades,
                last_traded_at = p.last_traded_at, stale_from = p.stale_from, cost = p.cost,
                realized_pnl = p.realized_pnl
            from unnest(positions) as p
            where stored.account_id = any(array[p.account_id]) and stored.symbol = p.symbol;
        end if;
        get diagnostics updated = row_count;
        if updated < cardinality(positions) then
            insert into earmark_private.positions select * from unnest(positions) on conflict do nothing;
        end if;
        if checkpoints is not null then
            insert into earmark_private.cost_checkpoints select * from unnest(checkpoints);
        end if;
    end if;
    if short_account_id is not null then
        perform earmark_private.replay_position(context, p) from unnest(positions) as p
        where earmark_private.needs_replay(p);
        perform earmark_private.review_shortfall(context, short_account_id);
    end if;
    return true;
end;
$$;

create or replace function earmark_private.write_income_and_actions(
    accounts earmark_private.accounts[], positions earmark_private.positions[] default null
)
returns void language plpgsql as $$
begin
    -- Speed: the columns that no order changes, kept out of the statements that every order runs. A position that is
    -- new is left to write_balances, which inserts it whole.
    update earmark_private.accounts as stored
    set
        income = a.income, actions_version = a.actions_version, actions_through = a.actions_through,
        next_action_at = a.next_action_at
    from unnest(accounts) as a
    where stored.account_id = any(array[a.account_id]);

    update earmark_private.positions as stored
    set income = p.income, receivable = p.receivable, replay_before = p.replay_before, reshaped_at = p.reshaped_at
    from unnest(positions) as p
    where stored.account_id = any(array[p.account_id]) and stored.symbol = p.symbol;
end;
$$;
