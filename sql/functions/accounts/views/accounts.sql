create or replace view earmark.accounts as
select
    a.account_id,
    a.venue,
    earmark_private.as_money(greatest(earmark_private.net_cash(a.funded, a.spent, a.reserved), 0)) as available,
    earmark_private.as_money(a.reserved) as reserved,
    earmark_private.as_money(a.spent) as spent,
    earmark_private.as_money(a.funded) as funded,
    earmark_private.as_money(greatest(-earmark_private.net_cash(a.funded, a.spent, a.reserved), 0)) as shortfall,
    earmark_private.as_money(a.income) as income,
    a.currency
from earmark_private.current_accounts as a;

comment on view earmark.accounts is
'Each account''s cash. funded is deposits less withdrawals; spent is buys and fees less sale proceeds and income. '
'available + reserved + spent = funded + shortfall.';
grant select on earmark.accounts to earmark_reader;
