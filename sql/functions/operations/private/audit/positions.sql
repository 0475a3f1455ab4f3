create or replace function earmark_private.check_positions(account_id text)
returns setof earmark.violation language sql stable as $$
    with figures as (
        select p.account_id, p.symbol, p.quantity as held, p.reserved_quantity as reserved, 0 as traded, 0 as ordered
        from earmark_private.positions as p
        where $1 is null or p.account_id = $1
        union all
        select f.account, f.symbol, 0, 0, f.shares, 0 from earmark_private.audited_fills($1) as f
        union all
        select t.account_id, t.symbol, 0, 0, t.quantity, 0
        from earmark_private.transfers as t
        where t.kind = 'shares' and ($1 is null or t.account_id = $1)
        union all
        select o.account_id, o.symbol, 0, 0, 0, o.reserved_quantity
        from earmark_private.orders as o
        where o.reserved_quantity <> 0 and ($1 is null or o.account_id = $1)
    ),

    sums as (
        select
            f.account_id, f.symbol, sum(f.held) as held, sum(f.reserved) as reserved, sum(f.traded) as traded,
            sum(f.ordered) as ordered
        from figures as f
        group by f.account_id, f.symbol
    )

    select checks.invariant, s.account_id, null, checks.detail
    from sums as s
    cross join lateral (
        values
        (
            'position_is_sum_of_trades', s.held = s.traded,
            format('it has %s %s; fills and deposits make %s', s.held, s.symbol, s.traded)
        ),
        (
            'reserved_is_sum_of_orders', s.reserved = s.ordered,
            format('%s %s is reserved; its orders hold %s', s.reserved, s.symbol, s.ordered)
        )
    ) as checks (invariant, holds, detail)
    where checks.holds is not true;
$$;
