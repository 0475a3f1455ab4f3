create or replace function earmark_private.check_positions(account_id text)
returns setof earmark.violation language sql stable as $$
    with figures as (
        select
            p.account_id, p.symbol, p.quantity as held, p.reserved_quantity as reserved, 0 as traded, 0 as ordered,
            0 as scaled
        from earmark_private.positions as p
        where $1 is null or p.account_id = $1
        union all
        select f.account, f.symbol, 0, 0, f.shares, 0, 0 from earmark_private.audited_fills($1) as f
        union all
        select t.account_id, t.symbol, 0, 0, case t.kind when 'shares' then t.quantity else -t.quantity end, 0, 0
        from earmark_private.transfers as t
        where t.quantity is not null and ($1 is null or t.account_id = $1)
        union all
        select e.account_id, e.symbol, 0, 0, e.quantity, 0, 0
        from earmark_private.action_entries as e
        where $1 is null or e.account_id = $1
        union all
        select
            o.account_id, course.symbol, 0, 0, 0,
            case when course.splits is null then sum(o.reserved_quantity) else 0 end,
            case
                when course.splits is null then 0
                else earmark_private.scaled(sum(o.reserved_quantity), course.splits, true)
            end
        from earmark_private.orders as o
        inner join earmark_private.accounts as a on o.account_id = a.account_id
        cross join earmark_private.course_of(o.symbol, o.placed_at, a.actions_through, a.actions_version) as course
        where o.reserved_quantity <> 0 and not course.delisted and ($1 is null or o.account_id = $1)
        group by o.account_id, course.symbol, course.splits
    ),

    sums as (
        select
            f.account_id, f.symbol, sum(f.held) as held, sum(f.reserved) as reserved, sum(f.traded) as traded,
            sum(f.ordered) + least(sum(f.scaled), greatest(sum(f.held), 0)) as ordered
        from figures as f
        group by f.account_id, f.symbol
    )

    select checks.invariant, s.account_id, null, checks.detail
    from sums as s
    cross join lateral (
        values
        (
            'position_is_sum_of_trades', s.held = s.traded,
            format('it has %s %s; fills, transfers and corporate actions make %s', s.held, s.symbol, s.traded)
        ),
        (
            'reserved_is_sum_of_orders', s.reserved = s.ordered,
            format('%s %s is reserved; its orders hold %s', s.reserved, s.symbol, s.ordered)
        )
    ) as checks (invariant, holds, detail)
    where checks.holds is not true;
$$;

create or replace function earmark_private.check_actions(account_id text)
returns setof earmark.violation language sql stable as $$
    -- check_costs works out what each action that counts must have moved.
    select
        'action_follows_from_facts', e.account_id, null,
        format(
            'action %s does not apply, and has moved %s %s and %s in cash',
            e.action_id, sum(e.quantity), e.symbol, sum(e.cash)
        )
    from earmark_private.action_entries as e
    inner join earmark_private.accounts as a on e.account_id = a.account_id
    left join earmark_private.actions as x on e.action_id = x.action_id and earmark_private.applies_to(x, a)
    where x.action_id is null and ($1 is null or e.account_id = $1)
    group by e.account_id, e.action_id, e.symbol
    having sum(e.quantity) <> 0 or sum(e.cash) <> 0
    union all
    -- An order that was placed just as an action took effect gets its splits when its account is next brought up.
    select
        'action_follows_from_facts', o.account_id, o.order_id,
        format('it counts %s splits, and has met %s', coalesce(cardinality(o.splits), 0), cardinality(met.splits))
    from earmark_private.orders as o
    inner join earmark_private.accounts as a on o.account_id = a.account_id
    cross join coalesce(
        (earmark_private.course_of(o.symbol, o.placed_at, a.actions_through, a.actions_version)).splits, '{}'
    ) as met (splits)
    where a.actions_version > 0 and (a.next_action_at <= a.actions_through) is not true
        and coalesce(o.splits, '{}') <> met.splits and ($1 is null or o.account_id = $1);
$$;
