-- What the checks share. Each function of the audit takes an account's id, or null for all.

create or replace function earmark_private.mismatch(figure text, stored anycompatible, implied anycompatible)
returns text language sql stable as $$
    select case when stored is distinct from implied then format(
        '%s is %s, and should be %s', figure, coalesce(stored::text, 'NULL'), coalesce(implied::text, 'NULL')
    ) end;
$$;

create or replace view earmark_private.audited_accounts as
select
    a.account_id,
    earmark_private.as_money(greatest(a.funded - a.spent - a.reserved, 0)) as available,
    earmark_private.as_money(a.reserved) as reserved,
    earmark_private.as_money(a.spent) as spent,
    earmark_private.as_money(a.funded) as funded,
    earmark_private.as_money(greatest(a.spent + a.reserved - a.funded, 0)) as shortfall,
    earmark_private.as_money(a.income) as income
from earmark_private.accounts as a;

comment on view earmark_private.audited_accounts is
'The cash as it is stored. Each account is checked against the corporate actions that it has been brought up to.';

create or replace function earmark_private.audited_fills(account_id text)
returns table (
    account text, order_id text, symbol text, quantity numeric, shares numeric, spent numeric, fill_id text,
    executed_at timestamptz, ordinal bigint
)
language sql stable as $$
    -- Each in the symbol of its own time.
    select
        f.account_id, f.order_id,
        case
            when a.actions_through > o.placed_at then (earmark_private.course_of(
                o.symbol, o.placed_at, least(f.venue_time, a.actions_through), a.actions_version
            )).symbol
            else o.symbol
        end,
        f.booked_quantity, direction.sign * f.booked_quantity - coalesce(f.booked_fee_quantity, 0),
        direction.sign * earmark_private.value_of(f.booked_quantity, f.booked_price, f.booked_value) + f.booked_fee,
        f.report_id, f.venue_time, o.ordinal
    from earmark_private.reports as f
    inner join earmark_private.orders as o on f.account_id = o.account_id and f.order_id = o.order_id
    inner join earmark_private.accounts as a on f.account_id = a.account_id
    cross join lateral (values (case o.side when 'buy' then 1 else -1 end)) as direction (sign)
    where f.kind = 'fill' and f.status = 'applied' and ($1 is null or f.account_id = $1);
$$;

create or replace function earmark_private.audited_corrections(account_id text)
returns table (
    account text, order_id text, fill_id text, since timestamptz, quantity numeric, price numeric, fee numeric
)
language sql stable as $$
    -- A corrected fill's figures from each time at which it was corrected: those of the latest correction that no
    -- other had named by then.
    with applied as materialized (
        select
            c.account_id, c.order_id, c.corrected_fill_id, c.report_id, c.corrects, c.venue_time, c.quantity, c.price,
            c.fee
        from earmark_private.reports as c
        where c.kind = 'correction' and c.status = 'applied' and ($1 is null or c.account_id = $1)
    ),

    named as (
        select a.account_id, a.order_id, a.corrected_fill_id, a.corrects as report_id, min(a.venue_time) as at
        from applied as a
        where a.corrects <> a.corrected_fill_id
        group by a.account_id, a.order_id, a.corrected_fill_id, a.corrects
    )

    select distinct on (c.account_id, c.order_id, c.corrected_fill_id, moment.venue_time)
        c.account_id, c.order_id, c.corrected_fill_id, moment.venue_time, c.quantity, c.price, c.fee
    from applied as c
    left join named using (account_id, order_id, corrected_fill_id, report_id)
    inner join applied as moment using (account_id, order_id, corrected_fill_id)
    where c.venue_time <= moment.venue_time and moment.venue_time < coalesce(named.at, 'infinity')
    order by c.account_id, c.order_id, c.corrected_fill_id, moment.venue_time,
        c.venue_time desc, c.report_id desc;
$$;
