create or replace function earmark_private.check_held_back(account_id text)
returns setof earmark.violation language sql stable as $$
    -- An order that waits for what has happened already would wait for ever.
    select 'order_follows_from_facts', o.account_id, o.order_id, wrong.figures
    from earmark_private.orders as o
    left join earmark_private.orders as leader
        on o.account_id = leader.account_id and coalesce(o.oco_with, o.parent_order_id) = leader.order_id
            and ($1 is null or leader.account_id = $1)
    left join earmark_private.followers as f
        on o.account_id = f.account_id and leader.order_id = f.leader_id and o.order_id = f.order_id
    cross join lateral (
        select concat_ws(
            '; ',
            earmark_private.mismatch(
                'its link', leader.has_followers is true and f.order_id is not null, leader.order_id is not null
            ),
            earmark_private.mismatch('what it waits for', o.waits_for::text, case
                when o.heard or not o.live then null
                when o.triggered_at is not null then case when earmark_private.may_sell_more(leader) then 'oco' end
                when o.oco_with is not null then case when leader.live then coalesce(leader.waits_for, 'price') end
                -- A bust can open a parent again, and its children then keep their shares.
                when o.waits_for = 'parent' and not earmark_private.is_settled(leader) then 'parent'
                when o.stop_price is not null then 'price'
            end),
            case when o.oco_with is not null and earmark_private.unfilled(leader) > 0 then earmark_private.mismatch(
                'its quantity', o.ordered_quantity, earmark_private.unfilled(leader)
            ) end,
            case when o.waits_for = 'oco' then earmark_private.mismatch(
                'all its shares are reserved', o.reserved_quantity + leader.reserved_quantity
                >= earmark_private.unfilled(leader), true
            ) end
        ) as figures
    ) as wrong
    where ($1 is null or o.account_id = $1) and o.waits_for is not null and wrong.figures <> '';
$$;

create or replace function earmark_private.check_orders(account_id text)
returns setof earmark.violation language sql stable as $$
    with sums as (
        select f.account, f.order_id, sum(f.quantity) as quantity, sum(f.spent) as spent
        from earmark_private.audited_fills($1) as f
        group by f.account, f.order_id
    )

    select checks.invariant, o.account_id, o.order_id, checks.detail
    from earmark_private.orders as o
    left join sums as s on o.account_id = s.account and o.order_id = s.order_id
    cross join lateral (
        select case when o.splits is null then coalesce(s.quantity, 0) else earmark_private.filled_across_splits(o) end
    ) as fills (quantity)
    cross join lateral (select earmark_private.derived(o) as implied offset 0) as facts
    cross join lateral (
        values
        (
            'never_negative', o.reserved >= 0 and o.reserved_quantity >= 0,
            format('it holds %s in cash and %s shares', o.reserved, o.reserved_quantity)
        ),
        (
            'quantities_add_up',
            (fills.quantity + earmark_private.unfilled(o) = earmark_private.quantity_of(o)
                or o.ordered_quantity is null)
            and o.filled_quantity = fills.quantity,
            format('filled_quantity is %s; its fills make %s', o.filled_quantity, fills.quantity)
        ),
        (
            'cash_is_conserved', o.spent = coalesce(s.spent, 0),
            format('spent is %s; its fills make %s', o.spent, coalesce(s.spent, 0))
        ),
        (
            'order_follows_from_facts', (o.state, o.live, o.reserved, o.reserved_quantity)
            = ((facts.implied).state, (facts.implied).live, (facts.implied).reserved,
                (facts.implied).reserved_quantity),
            format(
                'it is %s and holds %s; the facts imply %s and %s', o.state, o.reserved + o.reserved_quantity,
                (facts.implied).state, (facts.implied).reserved + (facts.implied).reserved_quantity
            )
        )
    ) as checks (invariant, holds, detail)
    where ($1 is null or o.account_id = $1) and checks.holds is not true
    union all
    select * from earmark_private.check_held_back($1);
$$;

create or replace function earmark_private.check_deadlines(account_id text)
returns setof earmark.violation language sql stable as $$
    -- Without its deadline, an order would hold its money for ever.
    with both_sides as (
        select d.account_id, d.order_id, d.kind::text as kind, d.since as stored, null::timestamptz as implied
        from earmark_private.deadlines as d
        where $1 is null or d.account_id = $1
        union all
        select o.account_id, o.order_id, due.kind, null, due.since
        from earmark_private.orders as o
        cross join lateral (
            values ('cancel', earmark_private.cancel_deadline(o)), ('window', earmark_private.window_start(o))
        ) as due (kind, since)
        where ($1 is null or o.account_id = $1)
            and coalesce(o.cancel_due_at, o.cancelled_at, o.missing_since) is not null and due.since is not null
    )

    select
        'order_follows_from_facts', b.account_id, b.order_id,
        earmark_private.mismatch('the time of its ' || b.kind, max(b.stored), max(b.implied))
    from both_sides as b
    group by b.account_id, b.order_id, b.kind
    having max(b.stored) is distinct from max(b.implied);
$$;
