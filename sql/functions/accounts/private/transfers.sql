create or replace function earmark_private.new_transfer(
    context earmark_private.config, account_id text, transfer_id text, kind text, effective_at timestamptz
)
returns earmark_private.transfers language plpgsql stable as $$
declare
    transfer earmark_private.transfers;
begin
    transfer.transfer_id := case kind
        when 'opening' then '' else earmark_private.checked_id('transfer_id', transfer_id)
    end;
    if earmark_private.optional_time('effective_at', effective_at) > context.clock then
        perform earmark_private.invalid(
            'effective_at', 'no later than the clock', earmark_private.iso(effective_at),
            format('The clock reads %s. Leave it out for that time.', earmark_private.iso(context.clock))
        );
    end if;
    transfer.account_id := account_id;
    transfer.kind := kind;
    transfer.effective_at := coalesce(effective_at, context.clock);
    transfer.posted_at := context.clock;
    transfer.acted_by := session_user;
    return transfer;
end;
$$;

create or replace function earmark_private.is_repeated_transfer(transfer earmark_private.transfers)
returns boolean language plpgsql stable as $$
declare
    earlier earmark_private.transfers;
begin
    -- Is this transfer stored already? MK003 if its id is, with other content.
    select * into earlier
    from earmark_private.transfers as t
    where t.account_id = transfer.account_id and t.transfer_id = transfer.transfer_id;
    if found and (earlier.kind, earlier.amount, earlier.symbol, earlier.quantity, earlier.price)
        is distinct from (transfer.kind, transfer.amount, transfer.symbol, transfer.quantity, transfer.price)
    then
        perform earmark_private.id_conflict('transfer_id', transfer.transfer_id, case earlier.kind
            when 'shares' then format('%s %s at %s', earlier.quantity, earlier.symbol, earlier.price)
            when 'shares_out'
                then format('a withdrawal of %s %s%s', earlier.quantity, earlier.symbol, ' for ' || earlier.amount)
            when 'income' then format('income of %s%s', earlier.amount, ' from ' || earlier.symbol)
            else format('a %s of %s', earlier.kind, earlier.amount)
        end);
    end if;
    return found;
end;
$$;

create or replace function earmark_private.funded_by(kind text, amount numeric)
returns numeric language sql immutable
return case when kind in ('opening', 'deposit') then amount when kind = 'withdrawal' then -amount else 0 end;

create or replace function earmark_private.spent_by(kind text, amount numeric)
returns numeric language sql immutable
return case when kind = 'fee' then amount when kind in ('income', 'shares_out') then -coalesce(amount, 0) else 0 end;

grant execute on function earmark_private.funded_by, earmark_private.spent_by to earmark_reader;

create or replace function earmark_private.book_income(
    context earmark_private.config, account earmark_private.accounts, transfer earmark_private.transfers
)
returns void language plpgsql as $$
declare
    holding earmark_private.positions;
    positions earmark_private.positions[];
begin
    account.income := account.income + transfer.amount;
    if transfer.symbol is not null then
        holding := earmark_private.load_position(account.account_id, transfer.symbol);
        holding.income := holding.income + transfer.amount;
        if transfer.effective_at < holding.reshaped_at then
            holding.stale_from := '-infinity';  -- The replay finds the position that a rename has taken it to.
        end if;
        positions := array[holding];
    end if;
    perform earmark_private.write_income_and_actions(array[account], positions);
    perform earmark_private.write_balances(context, array[account], positions, short_account_id => account.account_id);
    if transfer.symbol is not null then
        perform earmark_private.review_new_income(context, transfer);
    end if;
end;
$$;

create or replace function earmark_private.book_transfer(
    context earmark_private.config, account earmark_private.accounts, transfer earmark_private.transfers
)
returns void language plpgsql as $$
declare
    after earmark_private.accounts := account;
begin
    -- Stores a transfer that is new and allowed, and moves its cash and its shares.
    if transfer.amount > 0 then
        after := earmark_private.with_entry(
            account, earmark_private.funded_by(transfer.kind, transfer.amount),
            earmark_private.spent_by(transfer.kind, transfer.amount), 0
        );
        transfer.entry_id := after.entries;
    end if;
    insert into earmark_private.transfers select transfer.*;

    if transfer.kind = 'income' then
        perform earmark_private.book_income(context, after, transfer);
    elsif transfer.symbol is null then
        perform earmark_private.write_balances(context, array[after], short_account_id => case
            when earmark_private.lacks_cash(account) or earmark_private.lacks_cash(after) then account.account_id
        end);
    elsif transfer.kind = 'shares' then
        perform earmark_private.move_shares(
            context, after, transfer.symbol,
            earmark_private.cost_time(account, transfer.symbol, transfer.acquired_at, transfer.effective_at),
            1, transfer.quantity, earmark_private.cut(transfer.quantity * transfer.price)
        );
    else
        perform earmark_private.move_shares(
            context, after, transfer.symbol, transfer.effective_at, 1, -transfer.quantity, -transfer.amount
        );
    end if;
    if context.has_statements then
        perform earmark_private.note_fact(context, account.account_id, transfer.effective_at);
    end if;
end;
$$;

create or replace function earmark_private.transfer_cash(
    account_id text, transfer_id text, kind text, amount numeric, reason text default null,
    effective_at timestamptz default null, symbol text default null
)
returns void language plpgsql as $$
declare
    context earmark_private.config := earmark_private.context();
    transfer earmark_private.transfers
        := earmark_private.new_transfer(context, account_id, transfer_id, kind, effective_at);
    account earmark_private.accounts;
begin
    transfer.amount := earmark_private.checked_positive('amount', amount);
    transfer.reason := earmark_private.plain_text(reason);
    transfer.symbol := case when symbol is not null then earmark_private.checked_symbol(symbol) end;

    account := earmark_private.lock_current_account(context, account_id);
    if earmark_private.is_repeated_transfer(transfer) then
        return;
    elsif kind = 'withdrawal' then
        perform earmark_private.check_not_frozen(context, account_id);
        if amount > earmark_private.available(account) then
            raise exception 'amount must be at most the % that is available, got %',
                earmark_private.as_money(earmark_private.available(account)), amount
                using errcode = 'MK005', hint = 'Cash that orders have reserved is not available: see earmark.orders.';
        end if;
    end if;
    perform earmark_private.book_transfer(context, account, transfer);
end;
$$;

create or replace function earmark_private.position_after(account_id text, transfer_id text)
returns setof earmark.positions language plpgsql stable as $$
declare
    current_symbol text collate "C";
begin
    -- The position that a stored transfer of shares has moved, under the symbol that it has now.
    select earmark_private.symbol_at(t.symbol, t.effective_at, greatest(earmark.clock(), a.actions_through))
    into current_symbol
    from earmark_private.transfers as t
    inner join earmark_private.accounts as a on t.account_id = a.account_id
    where t.account_id = $1 collate "C" and t.transfer_id = $2 collate "C";
    return query select * from earmark.positions as p where p.account_id = $1 collate "C" and p.symbol = current_symbol;
end;
$$;
