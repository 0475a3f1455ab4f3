create or replace function earmark.record_income(
    account_id text, transfer_id text, amount numeric, symbol text default null, reason text default null,
    effective_at timestamptz default null
)
returns setof earmark.accounts rows 1
language sql security definer set search_path = pg_catalog, pg_temp as $$
    select earmark_private.transfer_cash(account_id, transfer_id, 'income', amount, reason, effective_at, symbol);
    select * from earmark.accounts as a where a.account_id = record_income.account_id collate "C";
$$;

comment on function earmark.record_income is
'Books cash that the account has earned, such as interest or a dividend that its broker paid, once for each '
'transfer_id. It lowers spent and never counts as funded. With a symbol it is that position''s income too.';
grant execute on function earmark.record_income to earmark_cashier;
