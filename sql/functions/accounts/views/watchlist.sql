-- Planner: the offset has each symbol look up its own close by index. The holdings are read once, into one object.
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
    round(100 * (p.price - previous.price) / nullif(previous.price, 0), 2) as change_percent,
    coalesce((held.by_symbol -> p.symbol -> 'quantity')::numeric, 0) as quantity,
    coalesce((held.by_symbol -> p.symbol -> 'market_value')::numeric, 0.00) as market_value,
    coalesce((held.by_symbol -> p.symbol -> 'unrealized_pnl')::numeric, 0.00) as unrealized_pnl
from earmark_private.accounts as a
cross join
    lateral (
        select
            jsonb_object_agg(h.symbol, jsonb_build_object(
                'quantity', h.quantity, 'market_value', h.market_value, 'unrealized_pnl', h.unrealized_pnl
            )) as by_symbol
        from earmark.positions as h
        where h.account_id = a.account_id
    ) as held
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
cross join coalesce(p.previous_close, stored.price) as previous (price);

comment on view earmark.watchlist is
'For an account, each priced symbol with its change since the previous close, and what the account holds. '
'Where the feed gave no previous_close, the close before this price counts. Filter it by account_id.';
grant select on earmark.watchlist to earmark_reader;
