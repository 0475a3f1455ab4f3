create or replace function earmark_private.write_balances(
    context earmark_private.config, accounts earmark_private.accounts[],
    positions earmark_private.positions[] default null, checkpoints earmark_private.cost_checkpoints[] default null,
    short_account_id text default null
)
returns boolean language plpgsql as $$
declare
    updated integer;
    holding earmark_private.positions;
begin
    -- The one writer of accounts and positions. `short_account_id` names an account that was or is short.
    -- A position's account is written even if it does not change. Above READ COMMITTED a lock alone would not tell a
    -- later transaction that its snapshot misses the position.
    -- Planner: "= any(array[...])" keeps each update a probe of the index for each row.
    update earmark_private.accounts as stored
    set
        funded = a.funded, spent = a.spent, reserved = a.reserved, entries = a.entries,
        filled_orders = a.filled_orders, cancelled_orders = a.cancelled_orders, rejected_orders = a.rejected_orders,
        income = a.income, actions_version = a.actions_version, actions_through = a.actions_through,
        next_action_at = a.next_action_at
    from unnest(accounts) as a
    where stored.account_id = any(array[a.account_id]);

    if positions is not null then
        update earmark_private.positions as stored
        set
            quantity = p.quantity, reserved_quantity = p.reserved_quantity, trades = p.trades,
            last_traded_at = p.last_traded_at, stale_from = p.stale_from, cost = p.cost, realized_pnl = p.realized_pnl,
            income = p.income, receivable = p.receivable, replay_before = p.replay_before, reshaped_at = p.reshaped_at
        from unnest(positions) as p
        where stored.account_id = any(array[p.account_id]) and stored.symbol = p.symbol;
        get diagnostics updated = row_count;
        if updated < cardinality(positions) then
            insert into earmark_private.positions select * from unnest(positions) on conflict do nothing;
        end if;
        if checkpoints is not null then
            insert into earmark_private.cost_checkpoints select * from unnest(checkpoints);
        end if;
        foreach holding in array positions loop
            if earmark_private.needs_replay(holding) then
                perform earmark_private.replay_position(context, holding);
            end if;
        end loop;
    end if;
    if short_account_id is not null then
        perform earmark_private.review_shortfall(context, short_account_id);
    end if;
    return true;
end;
$$;
