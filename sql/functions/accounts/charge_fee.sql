create or replace function earmark.charge_fee(
    account_id text, transfer_id text, amount numeric, reason text default null, effective_at timestamptz default null
)
returns setof earmark.accounts rows 1
language sql security definer set search_path = pg_catalog, pg_temp as $$
    select earmark_private.transfer_cash(account_id, transfer_id, 'fee', amount, reason, effective_at);
    select * from earmark.accounts as a where a.account_id = charge_fee.account_id collate "C";
$$;

comment on function earmark.charge_fee is
'Books a fee that belongs to no fill, once for each transfer_id. The venue has already charged it, so it is '
'booked even if that leaves a shortfall.';
grant execute on function earmark.charge_fee to earmark_cashier;
