-- The terms in force and those asked for, against the amendments and the venue's answers.

create or replace function earmark_private.check_terms(account_id text)
returns setof earmark.violation language sql stable as $$
    with stated as (
        select
            r.account_id, r.order_id, r.kind, r.report_id, r.venue_order_id, a.ref, r.status = 'applied' as applied,
            r.kind = 'amended' and r.status = 'applied' as in_force,
            coalesce(r.quantity, a.quantity) as quantity, coalesce(r.price, a.limit_price) as price, a.stop_price,
            min(r.venue_time) filter (where r.status = 'applied')
                over (partition by r.account_id, r.order_id, r.report_id) as at
        from earmark_private.reports as r
        left join earmark_private.amendments as a
            on r.account_id = a.account_id and r.order_id = a.order_id and r.report_id = a.amend_id
                and ($1 is null or a.account_id = $1)
        where (r.kind in ('amended', 'amend_rejected') or r.venue_order_id is not null) and not r.unmatched
            and ($1 is null or r.account_id = $1)
    ),

    answers as (
        -- For each term, the latest confirmation that has it comes first.
        select
            t.account_id, t.order_id, bool_or(t.in_force) as amended,
            array_agg(t.report_id) filter (where t.kind <> 'accepted') as answered,
            array_agg(t.venue_order_id) filter (where t.kind = 'accepted' and t.applied) as acknowledged_as,
            (array_agg(t.quantity) filter (where t.in_force and t.quantity is not null))[1] as quantity,
            (array_agg(t.price) filter (where t.in_force and t.price is not null))[1] as price,
            (array_agg(t.stop_price) filter (where t.in_force and t.stop_price is not null))[1] as stop_price,
            (array_agg(t.ref) filter (where t.in_force and t.ref is not null))[1] as ref,
            (array_agg(t.venue_order_id) filter (where t.in_force and t.venue_order_id is not null))[1] as replaced_as,
            max(t.price) filter (where t.in_force) as highest_limit,
            min(t.price) filter (where t.in_force) as lowest_limit
        from (select * from stated as s order by s.account_id, s.order_id, s.at desc, s.report_id desc) as t
        group by t.account_id, t.order_id
    ),

    asked as (
        -- An order's last amendment, unless Earmark has answered or withdrawn it. A cancel that did so has its terms.
        select distinct on (s.account_id, s.order_id)
            s.account_id, s.order_id, s.event, s.detail as amend_id, s.quantity, s.price, s.stop_price
        from earmark_private.steps as s
        where ($1 is null or s.account_id = $1) and (
            s.event in ('amend_requested', 'amended_here', 'amend_dropped')
            or s.event in ('cancel_requested', 'withdrawn') and coalesce(s.quantity, s.price, s.stop_price) is not null
        )
        order by s.account_id, s.order_id, s.version desc
    )

    select 'summary_follows_from_reports', o.account_id, o.order_id, wrong.figures
    from earmark_private.orders as o
    left join answers as a on o.account_id = a.account_id and o.order_id = a.order_id
    left join asked as p
        on o.account_id = p.account_id and o.order_id = p.order_id and p.event = 'amend_requested'
            and (p.amend_id = any(a.answered)) is not true
    cross join lateral (
        select concat_ws(
            '; ',
            earmark_private.mismatch('amended', o.amended, a.amended is true),
            earmark_private.mismatch('the quantity', o.ordered_quantity, coalesce(a.quantity, o.placed_quantity)),
            earmark_private.mismatch('limit_price', o.limit_price, coalesce(a.price, o.placed_limit)),
            earmark_private.mismatch(
                'price_cap', o.price_cap,
                case o.side when 'buy' then
                    coalesce(o.limit_price, earmark_private.cap_at_stop(o, o.stop_price), o.market_cap)
                end
            ),
            earmark_private.mismatch('stop_price', o.stop_price, coalesce(a.stop_price, o.placed_stop)),
            earmark_private.mismatch(
                'budget', o.budget,
                case when o.budget is not null or not o.rejected then coalesce(
                    o.amount, earmark_private.share_of(o, o.placed_quantity, coalesce(o.placed_limit, o.market_cap))
                ) end
            ),
            earmark_private.mismatch(
                'loosest_limit', o.loosest_limit,
                case
                    when o.placed_limit is null then null
                    when o.side = 'buy' then greatest(o.placed_limit, a.highest_limit)
                    else least(o.placed_limit, a.lowest_limit)
                end
            ),
            earmark_private.mismatch('amended_ref', o.amended_ref, a.ref),
            earmark_private.mismatch(
                'venue_order_id', o.venue_order_id,
                coalesce(
                    a.replaced_as,
                    case when o.venue_order_id = any(a.acknowledged_as) then o.venue_order_id end,
                    a.acknowledged_as[1]
                )
            ),
            earmark_private.mismatch('pending_amend_id', o.pending_amend_id, p.amend_id),
            earmark_private.mismatch('pending_quantity', o.pending_quantity, p.quantity),
            earmark_private.mismatch('pending_limit', o.pending_limit, p.price),
            earmark_private.mismatch('pending_stop', o.pending_stop, p.stop_price),
            earmark_private.mismatch(
                'amend_overtaken', o.amend_overtaken is true,
                p.amend_id is not null and o.cancel_requests > 0 and (o.cancel_pending or o.amend_overtaken is true)
                and o.next_price is null
            )
        ) as figures
    ) as wrong
    where ($1 is null or o.account_id = $1) and wrong.figures <> '';
$$;
