-- Many releases at once. As in fills_by_set.sql, the decisions are the single release's own functions, and only the
-- loading and the writing are by set. One that may touch an incident is left for meet_deadline.

-- Makes the plain ones among due releases that are each for another locked account, and returns their accounts.
create or replace function earmark_private.release_wave(context earmark_private.config, chores earmark_private.chore[])
returns text[] language plpgsql as $$
declare
    released text[];
begin
    with loaded as (
        select
            d.deadline_at, a.account_at, o.order_at, h.position_at, a.account, o.before, h.held_before,
            earmark_private.past_window(context, o.before) as passed
        from unnest(chores) as c
        cross join lateral (
            select due.ctid as deadline_at from earmark_private.deadlines as due
            where due.account_id = c.owner_id and due.order_id = c.subject and due.kind = c.kind and due.failures = 0
            offset 0
        ) as d
        cross join lateral (
            select acc.ctid as account_at, acc as account from earmark_private.accounts as acc
            where acc.account_id = c.owner_id and not earmark_private.lacks_cash(acc)
            offset 0
        ) as a
        cross join lateral (
            select ord.ctid as order_at, ord as before, ord.side, ord.symbol from earmark_private.orders as ord
            where ord.account_id = c.owner_id and ord.order_id = c.subject
                and not earmark_private.is_troubled(ord) and not earmark_private.has_totals(ord)
            offset 0
        ) as o
        left join lateral (
            select p.ctid as position_at, p as held_before from earmark_private.positions as p
            where o.side = 'sell' and p.account_id = c.owner_id and p.symbol = o.symbol
            offset 0
        ) as h on true
        where earmark_private.lacks_shares(h.held_before) is not true
        offset 0
    ),

    decided as (
        select l.*, earmark_private.derived(l.passed) as after
        from loaded as l
        where (l.passed).window_passed and not (l.before).window_passed
        offset 0
    ),

    moved as (
        select
            d.deadline_at, d.account_at, d.order_at, d.position_at, d.before, d.after,
            earmark_private.account_after(d.account, d.before, d.after) as account,
            case when d.position_at is not null then earmark_private.with_shares(
                d.held_before, (d.after).reserved_quantity - (d.before).reserved_quantity, null, 0, 0, 0
            ) end as holding
        from decided as d
        offset 0
    ),

    plain as materialized (
        select
            m.deadline_at, m.account_at, m.order_at, m.position_at, m.account, m.holding, step,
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
        where o.ctid = p.order_at and o.version = p.version - 1
    ),

    accounts as (
        update earmark_private.accounts as a
        set reserved = (p.account).reserved, entries = (p.account).entries
        from plain as p
        where a.ctid = p.account_at
    ),

    positions as (
        update earmark_private.positions as h
        set reserved_quantity = (p.holding).reserved_quantity
        from plain as p
        where h.ctid = p.position_at
    ),

    deadlines as (delete from earmark_private.deadlines as d using plain as p where d.ctid = p.deadline_at)

    select array_agg((p.account).account_id) into released from plain as p;
    return released;
end;
$$;

-- Returns the ordinals of the chores that it did. Each account's chores keep their order: its first goes in the
-- first wave, and so on until one is left for do_chore, which then gets the account's rest too.
create or replace function earmark_private.release_by_set(
    context earmark_private.config, chores earmark_private.chore[]
)
returns integer[] language plpgsql as $$
declare
    wave integer[];
    released integer[] := array[]::integer[];
    accounts text[];
begin
    for wave in
        select array_agg(c.ordinal) filter (where c.kind = 'window')
        from (
            select
                u.ordinality::integer as ordinal, u.kind,
                row_number() over (partition by u.owner_id order by u.ordinality) as turn
            from unnest(chores) with ordinality as u
        ) as c
        group by c.turn
        order by c.turn
    loop
        wave := array(select w from unnest(wave) as w where accounts is null or (chores[w]).owner_id = any(accounts));
        exit when cardinality(wave) < 3;  -- fewer are quicker one by one

        accounts := earmark_private.release_wave(context, array(select chores[w] from unnest(wave) as w));
        exit when accounts is null;
        released := released || array(select w from unnest(wave) as w where (chores[w]).owner_id = any(accounts));
    end loop;
    return released;
end;
$$;
