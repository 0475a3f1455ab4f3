-- What the checks share. Each function of the audit takes an account's id, or null for all.

create or replace function earmark_private.mismatch(figure text, stored anycompatible, implied anycompatible)
returns text language sql stable as $$
    select case when stored is distinct from implied then format(
        '%s is %s, and should be %s', figure, coalesce(stored::text, 'NULL'), coalesce(implied::text, 'NULL')
    ) end;
$$;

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
