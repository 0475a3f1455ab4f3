-- The venue's totals in each order's summary, against the reports that gave them and the corrections made since.

create or replace function earmark_private.check_totals(account_id text)
returns setof earmark.violation language sql stable as $$
    with history as (
        select
            c.account, c.order_id, c.since as at, 'correction' as kind, null::numeric as total,
            null::timestamptz as known_at,
            earmark_private.in_order_shares(
                earmark_private.load_order(c.account, c.order_id),
                c.quantity - lag(c.quantity, 1, f.quantity)
                    over (partition by c.account, c.order_id, c.fill_id order by c.since),
                f.venue_time
            ) as change
        from earmark_private.audited_corrections($1) as c
        inner join earmark_private.reports as f
            on c.account = f.account_id and c.order_id = f.order_id and c.fill_id = f.report_id
        where f.kind = 'fill' and f.status = 'applied' and ($1 is null or f.account_id = $1)
        union all
        select r.account_id, r.order_id, r.venue_time, r.kind::text, r.quantity, least(r.venue_time, r.received_at), 0
        from earmark_private.reports as r
        where r.kind in ('cancelled', 'status') and r.status = 'applied' and r.quantity is not null
            and ($1 is null or r.account_id = $1)
    ),

    moved as (
        -- Backwards in time. A total knows of a correction at its own instant.
        select
            h.account, h.order_id, h.kind, h.total, h.known_at,
            h.total + sum(h.change) over (
                partition by h.account, h.order_id order by h.at desc, h.kind = 'correction' rows unbounded preceding
            ) as total_now
        from history as h
    )

    select 'summary_follows_from_reports', checked.account_id, checked.order_id, checked.figures
    from (
        select
            o.account_id, o.order_id,
            concat_ws(
                '; ',
                earmark_private.mismatch('cancel_total', o.cancel_total, earmark_private.snapped(
                    o.splits, max(m.total_now) filter (where m.kind = 'cancelled'), o.cancel_total
                )),
                earmark_private.mismatch('cancel_ceiling', o.cancel_ceiling, earmark_private.snapped(
                    o.splits, min(greatest(m.total, m.total_now)) filter (where m.kind = 'cancelled'), o.cancel_ceiling
                )),
                earmark_private.mismatch('status_total', o.status_total, earmark_private.snapped(
                    o.splits, max(m.total_now) filter (where m.kind = 'status'), o.status_total
                )),
                -- A held fill has arrived, and may be the one that a total counts.
                case when o.held_count = 0 then earmark_private.mismatch(
                    'missing_since', o.missing_since,
                    min(m.known_at) filter (where earmark_private.snapped(
                        o.splits, m.total_now - o.filled_quantity - coalesce(o.excused_quantity, 0), 0
                    ) > 0)
                ) end,
                earmark_private.mismatch(
                    'missing_overdue', o.missing_overdue, o.missing_overdue and o.missing_since is not null
                )
            ) as figures
        from earmark_private.orders as o
        left join moved as m on o.account_id = m.account and o.order_id = m.order_id
        where ($1 is null or o.account_id = $1) and (
            m.total is not null or o.missing_overdue or o.missing_since is not null
            or coalesce(o.cancel_total, o.cancel_ceiling, o.status_total) is not null
        )
        group by o.account_id, o.order_id
    ) as checked
    where checked.figures <> '';
$$;
