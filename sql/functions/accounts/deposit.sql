create or replace function earmark.deposit(account_id text, transfer_id text, amount numeric)
returns setof earmark.accounts rows 1
language sql security definer set search_path = pg_catalog, pg_temp as $$
    select earmark_private.transfer_cash(account_id, transfer_id, 'deposit', amount);
    select * from earmark.accounts as a where a.account_id = deposit.account_id collate "C";
$$;

comment on function earmark.deposit is 'Adds cash, once for each transfer_id. It pays off a shortfall first.';
grant execute on function earmark.deposit to earmark_cashier;
