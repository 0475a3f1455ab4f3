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
            else format('a %s of %s', earlier.kind, earlier.amount)
        end);
    end if;
    return found;
end;
$$;

create or replace function earmark_private.funded_by(kind text, amount numeric)
returns numeric language sql immutable
return case kind when 'withdrawal' then -amount when 'fee' then 0 else amount end;

create or replace function earmark_private.spent_by(kind text, amount numeric)
returns numeric language sql immutable
return case kind when 'fee' then amount else 0 end;

grant execute on function earmark_private.funded_by, earmark_private.spent_by to earmark_reader;

create or replace function earmark_private.transfer_cash(
    account_id text, transfer_id text, kind text, amount numeric, reason text default null
)
returns void language plpgsql as $$
declare
    context earmark_private.config := earmark_private.context();
    account earmark_private.accounts;
    after earmark_private.accounts;
    transfer earmark_private.transfers;
begin
    transfer.transfer_id := case kind
        when 'opening' then '' else earmark_private.checked_id('transfer_id', transfer_id)
    end;
    transfer.amount := earmark_private.checked_positive('amount', amount);
    transfer.kind := kind;
    transfer.reason := earmark_private.plain_text(reason);

    account := earmark_private.lock_account(account_id);
    transfer.account_id := account.account_id;
    if earmark_private.is_repeated_transfer(transfer) then
        return;
    elsif kind = 'withdrawal' and amount > earmark_private.available(account) then
        raise exception 'amount must be at most the % that is available, got %',
            earmark_private.as_money(earmark_private.available(account)), amount
            using errcode = 'MK005', hint = 'Cash that orders have reserved is not available: see earmark.orders.';
    end if;

    after := earmark_private.with_entry(
        account, earmark_private.funded_by(kind, transfer.amount), earmark_private.spent_by(kind, transfer.amount), 0
    );
    perform earmark_private.write_balances(context, array[after], short_account_id => case
        when earmark_private.lacks_cash(account) or earmark_private.lacks_cash(after) then account_id
    end);
    transfer.entry_id := after.entries;
    transfer.posted_at := context.clock;
    insert into earmark_private.transfers select transfer.*;
end;
$$;
