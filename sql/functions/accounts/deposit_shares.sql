create or replace function earmark.deposit_shares(
    account_id text, transfer_id text, symbol text, quantity numeric, price numeric,
    acquired_at timestamptz default null, effective_at timestamptz default null
)
returns setof earmark.positions rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    context earmark_private.config := earmark_private.context();
    transfer earmark_private.transfers
        := earmark_private.new_transfer(context, account_id, transfer_id, 'shares', effective_at);
    account earmark_private.accounts;
begin
    transfer.symbol := earmark_private.checked_symbol(symbol);
    transfer.quantity := earmark_private.checked_positive('quantity', quantity);
    transfer.price := earmark_private.checked_non_negative('price', price);
    transfer.acquired_at := earmark_private.checked_past(
        'acquired_at', coalesce(acquired_at, transfer.effective_at), context.clock
    );

    account := earmark_private.lock_current_account(context, account_id);
    if not earmark_private.is_repeated_transfer(transfer) then
        perform earmark_private.book_transfer(context, account, transfer);
    end if;
    return query select * from earmark_private.position_after(account_id, transfer_id);
end;
$$;

comment on function earmark.deposit_shares is
'Adds shares that were bought elsewhere, once for each transfer_id. price is their cost; no cash moves. Both are in '
'the shares of effective_at, the clock by default. acquired_at only places them in the order of cost.';
grant execute on function earmark.deposit_shares to earmark_cashier;
