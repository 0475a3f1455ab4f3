create or replace view earmark.portfolios as
select
    a.account_id,
    earmark_private.as_money(a.funded - a.spent) as cash,
    earmark_private.as_money(held.market_value) as market_value,
    earmark_private.as_money(a.funded - a.spent + held.market_value) as equity,
    a.venue
from earmark_private.accounts as a
cross join lateral (
    select coalesce(sum(p.market_value), 0) as market_value
    from earmark.positions as p
    where p.account_id = a.account_id
) as held;

comment on view earmark.portfolios is
'What each account is worth. Reserved cash is cash, so placing an order does not move equity.';
grant select on earmark.portfolios to earmark_reader;
