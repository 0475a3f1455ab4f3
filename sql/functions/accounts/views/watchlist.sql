-- Planner: DISTINCT ON has each symbol look up its close once for all accounts. The holdings go into one object.
create or replace view earmark.watchlist as
select
    a.account_id,
    p.symbol,
    p.price,
    p.kind,
    p.as_of,
    p.fresh,
    p.previous_close,
    earmark_private.as_money(p.price - p.previous_close) as change,
    round(100 * (p.price - p.previous_close) / nullif(p.previous_close, 0), 2) as change_percent,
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
cross join
    (  -- noqa: ST05
        select distinct on (r.symbol)
            r.symbol,
            r.price,
            r.kind,
            r.as_of,
            r.fresh,
            coalesce(r.previous_close, (
                -- For a live price, the stored close stands in only if it came before, and was not stale by then.
                select
                    max(case
                        when r.kind = 'end_of_day' then q.replaced_close
                        when q.as_of < r.as_of and q.valid_until >= r.as_of then q.price
                    end)
                from earmark.quotes as q
                where q.symbol = r.symbol and q.kind = 'end_of_day'
            )) as previous_close
        from earmark.prices as r
        order by r.symbol
    ) as p;

comment on view earmark.watchlist is
'For an account, each priced symbol with its change since the previous close, and what the account holds. '
'Where the feed gave no previous_close, the close before this price counts. Filter it by account_id.';
grant select on earmark.watchlist to earmark_reader;
