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

create or replace function earmark_private.empty_books(account_id text, symbols text[])
returns earmark_private.books language plpgsql stable as $$
declare
    books earmark_private.books;
begin
    -- For these symbols, and all that renames join them to.
    if exists (select from earmark_private.actions as x where x.symbol = any(symbols) and x.kind = 'rename')
        or exists (select from earmark_private.actions as x where x.new_symbol = any(symbols))
    then
        symbols := array(select distinct f.relative from earmark_private.families_of(symbols) as f);
    end if;
    for n in 1..cardinality(symbols) loop
        books.positions[n] := earmark_private.empty_position(account_id, symbols[n]);
    end loop;
    books.account_id := account_id;
    books.symbols := symbols;
    books.cash := 0;
    return books;
end;
$$;

create or replace function earmark_private.reshaped(books earmark_private.books, action earmark_private.actions)
returns earmark_private.books language plpgsql immutable as $$
declare
    slot integer := earmark_private.slot_of(books.symbols, action.symbol);
    heir integer := earmark_private.slot_of(books.symbols, action.new_symbol);
    holding earmark_private.positions := books.positions[slot];
    entry earmark_private.action_entries := earmark_private.entry_for(books.account_id, action, holding);
begin
    -- The books after a split, a rename or a delisting.
    books.entries := books.entries || entry;
    books.cash := books.cash + entry.cash;
    if action.kind = 'split' then
        holding.quantity := holding.quantity + entry.quantity;
    elsif action.kind = 'delisting' then
        holding := earmark_private.traded(holding, entry.quantity, -entry.cash);
    else
        entry.symbol := action.new_symbol;
        entry.quantity := holding.quantity;
        books.entries := books.entries || entry;
        books.positions[heir] := earmark_private.joined(
            earmark_private.fenced(books.positions[heir], action.effective_at), holding
        );
        holding := earmark_private.empty_position(books.account_id, action.symbol);
    end if;
    holding.reshaped_at := action.effective_at;
    books.positions[slot] := earmark_private.fenced(holding, action.effective_at);
    return books;
end;
$$;

create or replace function earmark_private.checkpoint_at_fence(
    holding earmark_private.positions, earlier earmark_private.cost_checkpoints
)
returns earmark_private.cost_checkpoints language sql immutable as $$
    -- The basis that the first trade after the position's fence starts from. `earlier` is it, if that trade has come.
    select case
        when holding.replay_before is not distinct from earlier.traded_before then earlier
        else earmark_private.new_checkpoint(holding, holding.replay_before, earmark_private.basis_of(holding))
    end;
$$;

create or replace function earmark_private.replay_books(
    account earmark_private.accounts, symbols text[], stops timestamptz[]
)
returns setof earmark_private.books language plpgsql stable as $$
declare
    books earmark_private.books := earmark_private.empty_books(account.account_id, symbols);
    positions earmark_private.positions[] := books.positions;  -- Speed: a variable's elements change in place.
    checkpoints earmark_private.cost_checkpoints[];
    payments earmark_private.action_entries[];
    event record;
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
    -- last row has all the entries, and the checkpoints. Reservations are left at 0.
    symbols := books.symbols;
    for event in select * from earmark_private.history_of(account, symbols, stops) loop
        slot := earmark_private.slot_of(symbols, event.symbol);
        holding := positions[slot];
        case event.kind
        when 'trade' then
            if event.placed_at < holding.reshaped_at then
                -- The fill of an earlier order is in the symbol of its own time.
                heir := earmark_private.slot_of(symbols, (earmark_private.course_of(
                    event.symbol, event.placed_at, least(event.at, account.actions_through), account.actions_version
                )).symbol);
                if heir <> slot then
                    positions[slot] := earmark_private.fenced(holding, event.at + interval '1 microsecond');
                    holding := earmark_private.fenced(positions[heir], event.at + interval '1 microsecond');
                    slot := heir;
                end if;
            end if;
            if event.at >= holding.replay_before then
                checkpoints[slot] := earmark_private.checkpoint_at_fence(holding, checkpoints[slot]);
            end if;
            holding := earmark_private.traded(holding, event.quantity, event.cash);
            holding.trades := holding.trades + 1;
            holding.last_traded_at := greatest(holding.last_traded_at, event.at);
        when 'stop' then
            books.at := event.at;
            books.positions := positions;
            exit when event.at = stops[cardinality(stops)];
            return next books;
            continue;
        when 'income' then
            holding.income := holding.income + event.cash;
        when 'dividend' then
            entry := earmark_private.entry_for(account.account_id, event.action, holding);
            holding.receivable := holding.receivable + entry.cash;
            holding := earmark_private.fenced(holding, event.at);
            owed := owed || entry;
            owed_ids := owed_ids || entry.action_id::text;
            owed_slots := owed_slots || slot;
        when 'payment' then
            heir := earmark_private.slot_of(owed_ids, (event.action).action_id);
            entry := owed[heir];
            slot := owed_slots[heir];
            holding := positions[slot];
            holding.receivable := holding.receivable - entry.cash;
            holding.income := holding.income + entry.cash;
            books.cash := books.cash + entry.cash;
            payments := payments || entry;
        else
            books.positions := positions;
            books := earmark_private.reshaped(books, event.action);
            positions := books.positions;
            heir := earmark_private.slot_of(symbols, (event.action).new_symbol);
            owed_slots := array_replace(owed_slots, slot, coalesce(heir, slot));
            continue;
        end case;
        positions[slot] := holding;
    end loop;

    for n in 1..cardinality(symbols) loop
        continue when (positions[n]).replay_before is null;
        books.checkpoints := books.checkpoints || earmark_private.checkpoint_at_fence(positions[n], checkpoints[n]);
    end loop;
    books.entries := books.entries || payments;
    return next books;
end;
$$;
