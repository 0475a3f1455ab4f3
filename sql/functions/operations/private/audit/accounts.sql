create or replace function earmark_private.check_accounts(account_id text)
returns setof earmark.violation language sql stable as $$
    with figures as (
        select f.account as account_id, 0 as funded, f.spent, 0 as reserved, 0 as income
        from earmark_private.audited_fills($1) as f
        union all
        select
            t.account_id,
            case t.kind when 'withdrawal' then -t.amount when 'deposit' then t.amount when 'opening' then t.amount end,
            case t.kind when 'fee' then t.amount when 'income' then -t.amount when 'shares_out' then -t.amount end,
            0,
            case t.kind when 'income' then t.amount end
        from earmark_private.transfers as t
        where t.kind <> 'shares' and ($1 is null or t.account_id = $1)
        union all
        select e.account_id, 0, -e.cash, 0, case e.kind when 'dividend' then e.cash end
        from earmark_private.action_entries as e
        where $1 is null or e.account_id = $1
        union all
        select o.account_id, 0, 0, o.reserved, 0 from earmark_private.orders as o where $1 is null or o.account_id = $1
    ),

    sums as (
        select
            f.account_id, sum(f.funded) as funded, sum(f.spent) as spent, sum(f.reserved) as reserved,
            sum(f.income) as income
        from figures as f
        group by f.account_id
    ),

    short as (
        select p.account_id from earmark_private.positions as p
        where p.quantity < p.reserved_quantity and ($1 is null or p.account_id = $1)
    ),

    reported as (
        select i.owner_id from earmark_private.incidents as i where i.kind = 'shortfall' and i.resolved_at is null
    )

    select checks.invariant, a.account_id, null, checks.detail
    from earmark_private.audited_accounts as a
    left join sums as s on a.account_id = s.account_id
    cross join lateral (
        values
        (
            'never_negative', a.available >= 0 and a.reserved >= 0,
            format('available is %s and reserved is %s', a.available, a.reserved)
        ),
        (
            'cash_is_conserved', a.funded = coalesce(s.funded, 0) and a.spent = coalesce(s.spent, 0)
            and a.available + a.reserved + coalesce(s.spent, 0) = coalesce(s.funded, 0) + a.shortfall,
            format(
                'funded is %s and spent is %s; transfers and fills make them %s and %s',
                a.funded, a.spent, coalesce(s.funded, 0), coalesce(s.spent, 0)
            )
        ),
        (
            'cash_is_conserved', a.income = coalesce(s.income, 0),
            format('income is %s; transfers and dividends make it %s', a.income, coalesce(s.income, 0))
        ),
        (
            'shortfall_has_incident',
            (a.shortfall > 0 or a.account_id in (select * from short)) = (a.account_id in (select * from reported)),
            'a shortfall incident must be open exactly while cash or shares are short'
        ),
        (
            'reserved_is_sum_of_orders', a.reserved = coalesce(s.reserved, 0),
            format('reserved is %s; its orders hold %s', a.reserved, coalesce(s.reserved, 0))
        )
    ) as checks (invariant, holds, detail)
    where ($1 is null or a.account_id = $1) and checks.holds is not true;
$$;
