create or replace view earmark.portfolios as
select
    a.account_id,
    earmark_private.as_money(held.cash) as cash,
    earmark_private.as_money(held.market_value) as market_value,
    earmark_private.as_money(held.cash + held.market_value + held.receivable) as equity,
    a.venue,
    earmark_private.as_money(held.receivable) as receivable
from earmark_private.accounts as a
cross join lateral (
    select
        min(h.cash) as cash,
        coalesce(sum(earmark_private.market_value(h.quantity, h.price, (h.basis).cost)), 0) as market_value,
        coalesce(sum(h.receivable), 0) as receivable
    from earmark_private.holdings as h
    where h.account_id = a.account_id
) as held;

comment on view earmark.portfolios is
'What each account is worth: its cash, its holdings, and the dividends that it is owed. Reserved cash is cash, so '
'placing an order does not move equity.';
grant select on earmark.portfolios to earmark_reader;
