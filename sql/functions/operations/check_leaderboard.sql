create or replace function earmark.check_leaderboard()
returns setof earmark.violation language sql stable security definer
set search_path = pg_catalog, pg_temp set jit = off as $$
    with holdings as (
        select v.account_id, v.symbol, sum(v.quantity) as quantity
        from earmark.activity as v
        where v.quantity <> 0
        group by v.account_id, v.symbol
    ),

    parts as (
        select l.account_id, l.amount from earmark.ledger as l where l.book in ('available', 'reserved')
        union all
        select h.account_id, coalesce(trunc(h.quantity * priced.price, 18), (
            select u.market_value from earmark.positions as u where u.account_id = h.account_id and u.symbol = h.symbol
        ))
        from holdings as h
        left join earmark.prices as p on h.symbol = p.symbol
        -- After the clock is set back, an account may be in the shares of a later time than the prices.
        cross join earmark.clock() as now (clock)
        left join earmark_private.accounts as a on a.account_id = h.account_id and a.actions_through > now.clock
        cross join lateral (
            select case
                when a.account_id is null then p.price
                else earmark_private.price_after_actions(h.symbol, p.price, now.clock, a.actions_through)
            end
        ) as priced (price)
        union all
        select p.account_id, p.receivable from earmark.portfolios as p
    ),

    -- One grouping and no join, so that no estimate can make it quadratic.
    compared as (
        select
            f.account_id, max(f.venue) as venue, sum(f.amount) as equity, max(f.equity) as shown_equity,
            max(f.rank) as shown_rank
        from (
            select p.account_id, p.amount, null as venue, null as equity, null as rank from parts as p
            union all
            select b.account_id, 0, b.venue, b.equity, b.rank from earmark.leaderboard as b
        ) as f
        group by f.account_id
    ),

    ranked as (
        select c.*, rank() over (partition by c.venue order by c.equity desc) as rank from compared as c
    )

    select
        'leaderboard_matches_ledger', r.account_id, null,
        format(
            'the leaderboard shows %s at rank %s; the ledger, fills and prices make it %s at rank %s',
            r.shown_equity, r.shown_rank, earmark_private.as_money(r.equity), r.rank
        )
    from ranked as r
    where (r.equity, r.rank) is distinct from (r.shown_equity, r.shown_rank)
    order by r.account_id;
$$;

comment on function earmark.check_leaderboard is
'Recomputes each account''s equity and rank from the ledger, the activity in shares and the prices, with the '
'dividends that it is owed. Returns no row when the leaderboard agrees. It reads the whole history.';
grant execute on function earmark.check_leaderboard to earmark_reader;
