-- Many releases at once. As in fills_by_set.sql, the decisions are the single release's own functions, and only the
-- loading and the writing are by set. One that may touch an incident is left for meet_deadline.

-- Makes the plain ones among due releases that are each for another locked account, and returns those.
create or replace function earmark_private.release_wave(context earmark_private.config, chores earmark_private.chore[])
returns earmark_private.chore[] language plpgsql as $$
declare
    released earmark_private.chore[];
begin
    with loaded as (
        select
            c as chore, d.deadline, a as account, o.before, o.held_before,
            earmark_private.past_window(context, o.before) as passed
        from unnest(chores) as c
        cross join lateral (
            select due.ctid as deadline
            from earmark_private.deadlines as due
            where due.account_id = c.owner_id and due.order_id = c.subject and due.kind = c.kind and due.failures = 0
            offset 0
        ) as d
        inner join earmark_private.accounts as a on c.owner_id = a.account_id
        cross join lateral (
            select
                ord as before,
                (
                    select p from earmark_private.positions as p
                    where ord.side = 'sell' and p.account_id = ord.account_id and p.symbol = ord.symbol
                ) as held_before
            from earmark_private.orders as ord
            where ord.account_id = c.owner_id and ord.order_id = c.subject
                and not earmark_private.is_troubled(ord) and not earmark_private.has_totals(ord)
            offset 0
        ) as o
        where not earmark_private.lacks_cash(a) and earmark_private.lacks_shares(o.held_before) is not true
        offset 0
    ),

    decided as (
        select l.chore, l.deadline, l.account, l.before, l.held_before, earmark_private.derived(l.passed) as after
        from loaded as l
        where (l.passed).window_passed and not (l.before).window_passed
        offset 0
    ),

    moved as (
        select
            d.chore, d.deadline, d.before, d.after,
            earmark_private.account_after(d.account, d.before, d.after) as account,
            case when (d.after).reserved_quantity <> (d.before).reserved_quantity then earmark_private.with_shares(
                d.held_before, (d.after).reserved_quantity - (d.before).reserved_quantity, null, 0, 0, 0
            ) end as holding
        from decided as d
        offset 0
    ),

    plain as materialized (
        select
            m.chore, m.deadline, (m.after).account_id, (m.after).order_id, m.account, m.holding, step,
            (m.after).version, (m.after).reserved, (m.after).reserved_quantity
        from moved as m
        cross join earmark_private.step_of(
            context, m.account, m.before, m.after, earmark_private.window_cause(m.before, m.after)
        ) as step
    ),

    steps as (insert into earmark_private.steps select * from unnest(array(select p.step from plain as p))),

    orders as (
        update earmark_private.orders as o
        set version = p.version, window_passed = true, reserved = p.reserved, reserved_quantity = p.reserved_quantity
        from plain as p
        where o.account_id = p.account_id and o.order_id = p.order_id and o.version = p.version - 1
    ),

    accounts as (
        update earmark_private.accounts as a
        set reserved = n.reserved, entries = n.entries
        from unnest(array(select p.account from plain as p)) as n
        where a.account_id = n.account_id
    ),

    positions as (
        update earmark_private.positions as h
        set reserved_quantity = n.reserved_quantity
        from unnest(array(select p.holding from plain as p)) as n
        where h.account_id = n.account_id and h.symbol = n.symbol
    ),

    -- By place, not by a join: planned while there were no deadlines, a join could read a whole backlog.
    deadlines as (
        delete from earmark_private.deadlines as d where d.ctid = any(array(select p.deadline from plain as p))
    )

    select array_agg(p.chore) into released from plain as p;
    return released;
end;
$$;

-- Makes what releases it can among the sweep's chores, and returns the chores that are left, in their order.
-- An account's first release goes in the first wave, its second in the second, and so on.
create or replace function earmark_private.after_releases(
    context earmark_private.config, chores earmark_private.chore[]
)
returns earmark_private.chore[] language plpgsql as $$
declare
    wave earmark_private.chore[];
    released earmark_private.chore[] := array[]::earmark_private.chore[];
begin
    for wave in
        select array_agg(r.chore)
        from (
            select
                chores[u.ordinality] as chore,
                row_number() over (partition by u.owner_id order by u.ordinality) as turn
            from unnest(chores) with ordinality as u
            where u.kind = 'window'
        ) as r
        group by r.turn
        having count(*) >= 3  -- fewer are quicker one by one
        order by r.turn
    loop
        released := released || earmark_private.release_wave(context, wave);
    end loop;
    return case when cardinality(released) = cardinality(chores) then '{}' else array(
        select c from unnest(chores) as c where c not in (select r from unnest(released) as r)
    ) end;
end;
$$;
