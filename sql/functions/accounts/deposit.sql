create or replace function earmark.deposit(
    account_id text, transfer_id text, amount numeric, reason text default null, effective_at timestamptz default null
)
returns setof earmark.accounts rows 1
language sql security definer set search_path = pg_catalog, pg_temp as $$
    select earmark_private.transfer_cash(account_id, transfer_id, 'deposit', amount, reason, effective_at);
    select * from earmark.accounts as a where a.account_id = deposit.account_id collate "C";
$$;

comment on function earmark.deposit is
'Adds cash, once for each transfer_id. It pays off a shortfall first. effective_at dates it in the activity: the '
'clock by default, and never later.';
grant execute on function earmark.deposit to earmark_cashier;
