-- Each offset is a fence, so that a symbol looks up its own close and holding by index.
create or replace view earmark.watchlist as
select
    a.account_id,
    p.symbol,
    p.price,
    p.kind,
    p.as_of,
    p.fresh,
    previous.price as previous_close,
    earmark_private.as_money(p.price - previous.price) as change,
    round(100 * (p.price - previous.price) / previous.price, 2) as change_percent,
    coalesce(held.quantity, 0) as quantity,
    coalesce(held.market_value, 0.00) as market_value,
    coalesce(held.unrealized_pnl, 0.00) as unrealized_pnl
from earmark_private.accounts as a
cross join earmark.prices as p
left join lateral (
    -- For a live price, the stored close stands in only if it came before, and was not stale by then.
    select
        case
            when p.kind = 'end_of_day' then q.replaced_close
            when q.as_of < p.as_of and q.valid_until >= p.as_of then q.price
        end as price
    from earmark.quotes as q
    where q.symbol = p.symbol and q.kind = 'end_of_day'
    offset 0  -- noqa: AM09
) as stored on true
cross join coalesce(p.previous_close, stored.price) as previous (price)
left join lateral (
    select
        h.quantity,
        h.market_value,
        h.unrealized_pnl
    from earmark.positions as h
    where h.account_id = a.account_id and h.symbol = p.symbol
    offset 0  -- noqa: AM09
) as held on true;

comment on view earmark.watchlist is
'For an account, each priced symbol with its change since the previous close, and what the account holds. '
'Where the feed gave no previous_close, the close before this price counts. Filter it by account_id.';
grant select on earmark.watchlist to earmark_reader;
