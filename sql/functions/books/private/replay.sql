-- An account's positions from its trades, its income and the corporate actions, in execution order. This is the one
-- place that says what an action does to a holding. Nothing here writes.

create or replace function earmark_private.history_of(
    account earmark_private.accounts, symbols text[], stops timestamptz[]
)
returns table (
    at timestamptz, kind text, symbol text, quantity numeric, cash numeric, placed_at timestamptz,
    action earmark_private.actions
) language sql stable as $$
    -- At one instant: the actions by their rank, payments, the trades by theirs, and last the stop. Deposited shares
    -- take their place in the order of cost if the first stop sees them. If not, it must not count them.
    select e.at, e.kind, e.symbol, e.quantity, e.cash, e.placed_at, e.action
    from (
        select
            case
                when t.acquired_at is null or t.acquired_at = t.effective_at or t.effective_at > stops[1]
                    then t.effective_at
                else least(earmark_private.cost_time(account, t.symbol, t.acquired_at, t.effective_at), stops[1])
            end as at,
            t.rank, t.ordinal, t.order_id, t.trade_id as id, 'trade' as kind, t.symbol, t.quantity, t.cash,
            t.placed_at, null::earmark_private.actions as action
        from earmark_private.trades as t
        where t.symbol = any(symbols) and t.account_id = account.account_id
            and t.effective_at <= stops[cardinality(stops)]
        union all
        select t.effective_at, 5, null, null, t.transfer_id, 'income', t.symbol, null, t.amount, null, null
        from earmark_private.transfers as t
        where t.symbol = any(symbols) and t.account_id = account.account_id and t.kind = 'income'
        union all
        select moment.at, moment.rank, null, null, x.action_id, moment.kind, x.symbol, null, null, null, x
        from earmark_private.actions as x
        cross join lateral (
            values (x.effective_at, x.rank, x.kind), (x.pay_at, 5, 'payment')
        ) as moment (at, rank, kind)
        where x.symbol = any(symbols) and earmark_private.applies_to(x, account)
            and moment.at <= account.actions_through
        union all
        select s.at, 9, null, null, null, 'stop', null, null, null, null, null from unnest(stops) as s (at)
    ) as e
    order by e.at, e.rank, e.ordinal nulls first, e.quantity < 0, e.order_id, e.id;
$$;

create or replace function earmark_private.traded(holding earmark_private.positions, quantity numeric, cash numeric)
returns earmark_private.positions language plpgsql immutable as $$
declare
    basis earmark_private.basis := earmark_private.after_trade(earmark_private.basis_of(holding), quantity, cash);
begin
    holding.quantity := basis.quantity;
    holding.cost := basis.cost;
    holding.realized_pnl := basis.realized_pnl;
    return holding;
end;
$$;

create or replace function earmark_private.joined(holding earmark_private.positions, renamed earmark_private.positions)
returns earmark_private.positions language plpgsql immutable as $$
begin
    holding := earmark_private.traded(holding, renamed.quantity, renamed.cost);
    holding.realized_pnl := holding.realized_pnl + renamed.realized_pnl;
    holding.income := holding.income + renamed.income;
    holding.receivable := holding.receivable + renamed.receivable;
    holding.trades := holding.trades + renamed.trades;
    return holding;
end;
$$;

create or replace function earmark_private.fenced(holding earmark_private.positions, at timestamptz)
returns earmark_private.positions language plpgsql immutable as $$
begin
    -- From now on, a trade dated before this time has the history replayed.
    holding.replay_before := at;
    holding.last_traded_at := at;
    return holding;
end;
$$;

create or replace function earmark_private.entry_for(
    account_id text, action earmark_private.actions, holding earmark_private.positions
)
returns earmark_private.action_entries language plpgsql immutable as $$
declare
    entry earmark_private.action_entries;
begin
    -- The shares and the cash that an action moves in a holding of its symbol.
    entry.account_id := account_id;
    entry.action_id := action.action_id;
    entry.kind := action.kind;
    entry.symbol := action.symbol;
    entry.effective_at := coalesce(action.pay_at, action.effective_at);
    entry.cash := coalesce(earmark_private.cut(holding.quantity * action.amount), 0);
    entry.quantity := case action.kind
        when 'dividend' then holding.quantity
        when 'split' then earmark_private.quotient(holding.quantity * action.new_shares, action.old_shares)
        else 0
    end - holding.quantity;
    return entry;
end;
$$;

create or replace function earmark_private.replay_books(
    account earmark_private.accounts, symbols text[], stops timestamptz[]
)
returns setof earmark_private.books language plpgsql stable as $$
declare
    books earmark_private.books;
    event record;
    positions earmark_private.positions[];
    checkpoints earmark_private.cost_checkpoints[];
    entries earmark_private.action_entries[];
    slot integer;
    heir integer;
    holding earmark_private.positions;
    entry earmark_private.action_entries;
    -- The dividends that are receivable, each with its action's id and the slot of the position that it is owed to.
    owed earmark_private.action_entries[];
    owed_ids text[];
    owed_slots integer[];
begin
    -- The books of these symbols, and of all that renames join them to, at each of the stops, which are in order. The
    -- last row has the entries and the checkpoints. Reservations are left at 0.
    if exists (select from earmark_private.actions as x where x.symbol = any(symbols) and x.kind = 'rename')
        or exists (select from earmark_private.actions as x where x.new_symbol = any(symbols))
    then
        symbols := array(select distinct f.relative from earmark_private.families_of(symbols) as f);
    end if;
    for n in 1..cardinality(symbols) loop
        positions[n] := earmark_private.empty_position(account.account_id, symbols[n]);
    end loop;
    books.account_id := account.account_id;
    books.symbols := symbols;
    books.cash := 0;

    for event in select * from earmark_private.history_of(account, symbols, stops) loop
        if event.kind = 'stop' then
            books.at := event.at;
            books.positions := positions;
            exit when event.at = stops[cardinality(stops)];
            return next books;
            continue;
        end if;
        slot := array_position(symbols, event.symbol);
        holding := positions[slot];

        if event.kind = 'trade' then
            if event.placed_at < holding.reshaped_at then
                -- The fill of an earlier order is in the symbol of its own time.
                heir := array_position(symbols, (earmark_private.course_of(
                    event.symbol, event.placed_at, least(event.at, account.actions_through), account.actions_version
                )).symbol::text collate "default");
                if heir <> slot then
                    positions[slot] := earmark_private.fenced(holding, event.at + interval '1 microsecond');
                    holding := earmark_private.fenced(positions[heir], event.at + interval '1 microsecond');
                    slot := heir;
                end if;
            end if;
            if event.at >= holding.replay_before
                and holding.replay_before is distinct from (checkpoints[slot]).traded_before
            then
                checkpoints[slot] := earmark_private.new_checkpoint(
                    holding, holding.replay_before, earmark_private.basis_of(holding)
                );
            end if;
            holding := earmark_private.traded(holding, event.quantity, event.cash);
            holding.trades := holding.trades + 1;
            holding.last_traded_at := greatest(holding.last_traded_at, event.at);
        elsif event.kind = 'income' then
            holding.income := holding.income + event.cash;
        elsif event.kind = 'payment' then
            heir := array_position(owed_ids, (event.action).action_id::text collate "default");
            entry := owed[heir];
            slot := owed_slots[heir];
            holding := positions[slot];
            holding.receivable := holding.receivable - entry.cash;
            holding.income := holding.income + entry.cash;
            books.cash := books.cash + entry.cash;
            entries := entries || entry;
        else
            entry := earmark_private.entry_for(account.account_id, event.action, holding);
            if event.kind = 'dividend' then
                holding.receivable := holding.receivable + entry.cash;
                owed := owed || entry;
                owed_ids := owed_ids || entry.action_id::text;
                owed_slots := owed_slots || slot;
            else
                entries := entries || entry;
                if event.kind = 'split' then
                    holding.quantity := holding.quantity + entry.quantity;
                elsif event.kind = 'delisting' then
                    holding := earmark_private.traded(holding, entry.quantity, -entry.cash);
                    books.cash := books.cash + entry.cash;
                else
                    entry.symbol := (event.action).new_symbol;
                    entry.quantity := holding.quantity;
                    entries := entries || entry;
                    heir := array_position(symbols, entry.symbol::text collate "default");
                    positions[heir] := earmark_private.joined(
                        earmark_private.fenced(positions[heir], event.at), holding
                    );
                    owed_slots := array_replace(owed_slots, slot, heir);
                    holding := earmark_private.empty_position(account.account_id, event.symbol);
                end if;
                holding.reshaped_at := event.at;
            end if;
            holding := earmark_private.fenced(holding, event.at);
        end if;
        positions[slot] := holding;
    end loop;

    for n in 1..cardinality(symbols) loop
        holding := positions[n];
        if holding.replay_before is distinct from (checkpoints[n]).traded_before then
            checkpoints[n] := earmark_private.new_checkpoint(
                holding, holding.replay_before, earmark_private.basis_of(holding)
            );
        end if;
        books.checkpoints := case
            when holding.replay_before is null then books.checkpoints else books.checkpoints || checkpoints[n]
        end;
    end loop;
    books.entries := entries;
    return next books;
end;
$$;
