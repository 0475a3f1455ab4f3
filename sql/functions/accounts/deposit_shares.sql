create or replace function earmark.deposit_shares(
    account_id text, transfer_id text, symbol text, quantity numeric, price numeric,
    acquired_at timestamptz default null
)
returns setof earmark.positions rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
    context earmark_private.config := earmark_private.context();
    transfer earmark_private.transfers;
    account earmark_private.accounts;
begin
    transfer.transfer_id := earmark_private.checked_id('transfer_id', transfer_id);
    transfer.symbol := earmark_private.checked_symbol(symbol);
    transfer.quantity := earmark_private.checked_positive('quantity', quantity);
    transfer.price := earmark_private.checked_non_negative('price', price);
    transfer.acquired_at := earmark_private.checked_past(
        'acquired_at', coalesce(acquired_at, context.clock), context.clock
    );
    transfer.kind := 'shares';
    transfer.posted_at := context.clock;

    account := earmark_private.lock_account(account_id);
    transfer.account_id := account_id;
    if not earmark_private.is_repeated_transfer(transfer) then
        insert into earmark_private.transfers select transfer.*;
        perform earmark_private.move_shares(
            context, account, transfer.symbol, transfer.acquired_at, 1, transfer.quantity,
            earmark_private.cut(transfer.quantity * transfer.price)
        );
    end if;
    return query
    select * from earmark.positions as p where p.account_id = transfer.account_id and p.symbol = transfer.symbol;
end;
$$;

comment on function earmark.deposit_shares is
'Adds shares that were bought elsewhere, once for each transfer_id. price is their cost; no cash moves. '
'acquired_at defaults to the clock.';
grant execute on function earmark.deposit_shares to earmark_cashier;
