-- What is booked for each fill, against what the venue reported.

create or replace function earmark_private.check_fills(account_id text)
returns setof earmark.violation language sql stable as $$
    with corrected as (
        select distinct on (c.account, c.order_id, c.fill_id) c.*
        from earmark_private.audited_corrections($1) as c
        order by c.account, c.order_id, c.fill_id, c.since desc
    ),

    bills as (
        select
            r.account_id, r.order_id, coalesce(r.corrected_fill_id, r.report_id) as fill_id, r.quantity, r.price, r.fee,
            array_agg(r.value) as billed_values, array_agg(r.fee_quantity) as fee_quantities
        from earmark_private.reports as r
        where coalesce(r.value, r.fee_quantity) is not null and r.status in ('applied', 'duplicate')
            and ($1 is null or r.account_id = $1)
        group by 1, 2, 3, 4, 5, 6
    )

    select 'fill_follows_from_reports', f.account_id, f.order_id, format('fill %s: %s', f.report_id, wrong.figures)
    from earmark_private.reports as f
    left join corrected as c on f.account_id = c.account and f.order_id = c.order_id and f.report_id = c.fill_id
    left join earmark_private.orders as o
        on f.account_id = o.account_id and f.order_id = o.order_id and ($1 is null or o.account_id = $1)
    left join bills as b
        on (f.account_id, f.order_id, f.report_id, f.booked_quantity, f.booked_price, f.booked_fee)
            = (b.account_id, b.order_id, b.fill_id, b.quantity, b.price, b.fee)
    cross join lateral (values (f.status = 'applied')) as fill (is_booked)
    cross join lateral (
        select concat_ws(
            '; ',
            earmark_private.mismatch(
                'its quantity', f.booked_quantity, case when fill.is_booked then coalesce(c.quantity, f.quantity) end
            ),
            earmark_private.mismatch(
                'its price', f.booked_price, case when fill.is_booked then coalesce(c.price, f.price) end
            ),
            earmark_private.mismatch(
                'its fee', f.booked_fee, case when fill.is_booked then coalesce(c.fee, f.fee) end
            ),
            -- Of a corrected fill, any report with the booked quantity, price and fee may have given these two.
            earmark_private.mismatch('its value', f.booked_value, case
                when c.fill_id is null and fill.is_booked and f.value is not null then f.value
                when f.booked_value = any(b.billed_values) then f.booked_value
            end),
            earmark_private.mismatch('its fee_quantity', f.booked_fee_quantity, case
                when c.fill_id is null and fill.is_booked then f.fee_quantity
                when f.booked_fee_quantity = any(b.fee_quantities) then f.booked_fee_quantity
            end),
            earmark_private.mismatch('its symbol', f.symbol, case when fill.is_booked then o.symbol end)
        ) as figures
    ) as wrong
    where f.kind = 'fill' and ($1 is null or f.account_id = $1) and wrong.figures <> '';
$$;

create or replace function earmark_private.check_corrections(account_id text)
returns setof earmark.violation language sql stable as $$
    -- Figures that a later correction has replaced are no longer in the books, but the steps remember them.
    with reported as materialized (
        select
            r.account_id, r.order_id, r.kind, r.report_id, r.status, r.corrects, r.quantity, r.price,
            case r.kind when 'fill' then r.report_id else r.corrected_fill_id end as fill_id,
            case o.side when 'buy' then 1 else -1 end * billed.value + r.fee as spent
        from earmark_private.reports as r
        inner join earmark_private.orders as o on r.account_id = o.account_id and r.order_id = o.order_id
        -- A value may have come only after the step.
        cross join lateral (
            select trunc(r.quantity * r.price, 18) union select r.value where r.value is not null
        ) as billed (value)
        where o.corrected and r.kind in ('fill', 'correction') and ($1 is null or r.account_id = $1)
    ),

    booked as (
        select
            s.account_id, s.order_id, s.version, s.detail as fill_id, s.quantity, s.price,
            sum(coalesce(s.spent_change, 0))
                over (partition by s.account_id, s.order_id, s.detail order by s.version) as spent
        from earmark_private.steps as s
        inner join earmark_private.orders as o on s.account_id = o.account_id and s.order_id = o.order_id
        where o.corrected and s.event in ('fill', 'correction') and ($1 is null or s.account_id = $1)
    )

    select
        'fill_follows_from_reports', b.account_id, b.order_id, format(
            'version %s booked fill %s as %s at %s, for %s, and no report has those figures',
            b.version, b.fill_id, b.quantity, b.price, b.spent
        )
    from booked as b
    where not exists (
        select from reported as r
        where (r.account_id, r.order_id, r.fill_id, r.quantity, r.price, r.spent)
            = (b.account_id, b.order_id, b.fill_id, b.quantity, b.price, b.spent)
    )
    union all
    select distinct
        'fill_follows_from_reports', c.account_id, c.order_id,
        format('correction %s counts for fill %s, and names %s', c.report_id, c.fill_id, c.corrects)
    from reported as c
    where c.kind = 'correction' and c.status = 'applied' and not exists (
        select from reported as r
        where (r.account_id, r.order_id, r.fill_id, r.report_id) = (c.account_id, c.order_id, c.fill_id, c.corrects)
    );
$$;
