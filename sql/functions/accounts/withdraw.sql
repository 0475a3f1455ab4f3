create or replace function earmark.withdraw(
    account_id text, transfer_id text, amount numeric, reason text default null, effective_at timestamptz default null
)
returns setof earmark.accounts rows 1
language sql security definer set search_path = pg_catalog, pg_temp as $$
    select earmark_private.transfer_cash(account_id, transfer_id, 'withdrawal', amount, reason, effective_at);
    select * from earmark.accounts as a where a.account_id = withdraw.account_id collate "C";
$$;

comment on function earmark.withdraw is
'Takes cash out, once for each transfer_id. MK005 for more than is available now, whatever its effective_at.';
grant execute on function earmark.withdraw to earmark_cashier;
