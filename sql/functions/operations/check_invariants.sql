-- The audit. It recomputes from the fills, transfers and ledger entries, with none of the writers' code.
-- Each check takes an account's id, or null for all.

create or replace function earmark_private.audited_fills(account_id text)
returns table (account text, order_id text, symbol text, quantity numeric, shares numeric, spent numeric)
language sql stable as $$
    select
        f.account_id, f.order_id, o.symbol, f.booked_quantity, direction.sign * f.booked_quantity,
        direction.sign * trunc(f.booked_quantity * f.booked_price, 18) + f.booked_fee
    from earmark_private.reports as f
    inner join earmark_private.orders as o on f.account_id = o.account_id and f.order_id = o.order_id
    cross join lateral (values (case o.side when 'buy' then 1 else -1 end)) as direction (sign)
    where f.kind = 'fill' and f.status = 'applied' and ($1 is null or f.account_id = $1);
$$;

create or replace function earmark_private.check_accounts(account_id text)
returns setof earmark.violation language sql stable as $$
    with figures as (
        select f.account as account_id, 0 as funded, f.spent, 0 as reserved from earmark_private.audited_fills($1) as f
        union all
        select
            t.account_id,
            case t.kind when 'withdrawal' then -t.amount when 'fee' then 0 else t.amount end,
            case t.kind when 'fee' then t.amount else 0 end,
            0
        from earmark_private.transfers as t
        where t.kind <> 'shares' and ($1 is null or t.account_id = $1)
        union all
        select o.account_id, 0, 0, o.reserved from earmark_private.orders as o where $1 is null or o.account_id = $1
    ),

    sums as (
        select f.account_id, sum(f.funded) as funded, sum(f.spent) as spent, sum(f.reserved) as reserved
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
    from earmark.accounts as a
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
    cross join lateral (select earmark_private.derived(o) as implied offset 0) as facts
    cross join lateral (
        values
        (
            'never_negative', o.reserved >= 0 and o.reserved_quantity >= 0,
            format('it holds %s in cash and %s shares', o.reserved, o.reserved_quantity)
        ),
        (
            'quantities_add_up', coalesce(s.quantity, 0) + earmark_private.unfilled(o) = earmark_private.quantity_of(o)
            and o.filled_quantity = coalesce(s.quantity, 0),
            format('filled_quantity is %s; its fills make %s', o.filled_quantity, coalesce(s.quantity, 0))
        ),
        (
            'cash_is_conserved', o.spent = coalesce(s.spent, 0),
            format('spent is %s; its fills make %s', o.spent, coalesce(s.spent, 0))
        ),
        (
            'order_follows_from_facts', (o.state, o.reserved, o.reserved_quantity)
            = ((facts.implied).state, (facts.implied).reserved, (facts.implied).reserved_quantity),
            format(
                'it is %s and holds %s; the facts imply %s and %s', o.state, o.reserved + o.reserved_quantity,
                (facts.implied).state, (facts.implied).reserved + (facts.implied).reserved_quantity
            )
        )
    ) as checks (invariant, holds, detail)
    where ($1 is null or o.account_id = $1) and checks.holds is not true;
$$;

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

create or replace function earmark_private.check_ledger(account_id text)
returns setof earmark.violation language sql stable as $$
    select 'entry_balances', l.account_id, min(l.order_id), format('entry %s sums to %s', l.entry_id, sum(l.amount))
    from earmark.ledger as l
    where $1 is null or l.account_id = $1
    group by l.account_id, l.entry_id
    having sum(l.amount) <> 0
    union all
    select
        'ledger_matches_balances', both_sides.account_id, null,
        format('book %s differs from the account''s balance by %s', both_sides.book, sum(both_sides.amount))
    from (
        select l.account_id, l.book, l.amount from earmark.ledger as l where $1 is null or l.account_id = $1
        union all
        select a.account_id, balance.book, -balance.amount
        from earmark.accounts as a
        cross join lateral (
            values ('funding', -a.funded), ('available', a.available - a.shortfall),
            ('reserved', a.reserved), ('spent', a.spent)
        ) as balance (book, amount)
        where $1 is null or a.account_id = $1
    ) as both_sides
    group by both_sides.account_id, both_sides.book
    having sum(both_sides.amount) <> 0;
$$;

-- STABLE, so that every check sees one snapshot while trading goes on. Planned anew for each call, so
-- that one account's check reads one account's rows.
create or replace function earmark.check_invariants(account_id text default null)
returns setof earmark.violation language plpgsql stable security definer
set search_path = pg_catalog, pg_temp set plan_cache_mode = force_custom_plan set jit = off as $$
declare
    only_account text collate "C" := account_id;
begin
    if account_id is not null then
        perform earmark_private.check_account_exists(account_id);
    end if;
    return query select * from earmark_private.check_accounts(only_account);
    return query select * from earmark_private.check_orders(only_account);
    return query select * from earmark_private.check_positions(only_account);
    return query select * from earmark_private.check_ledger(only_account);
end;
$$;

comment on function earmark.check_invariants is
'Recomputes the books of one account, or of all, from the fills, transfers and ledger entries. Returns a row '
'for each invariant that is broken, so none when they hold. It takes no locks.';
grant execute on function earmark.check_invariants to earmark_reader;
