-- Each order's summary of its facts, against its stored reports and steps.

create or replace function earmark_private.check_summaries(account_id text)
returns setof earmark.violation language sql stable as $$
    with reported as (
        select
            r.account_id, r.order_id,
            bool_or(not r.unmatched and (r.kind, r.report_id) <> ('cancelled', 'never sent')) as heard,
            bool_or(
                r.status = 'applied' and (r.kind, r.report_id) <> ('cancelled', 'never sent')
                and (r.kind <> 'status' or r.quantity > 0)
            ) as believed,
            count(*) filter (where r.status = 'held' and not r.unmatched) as held,
            bool_or(r.kind = 'rejected' and r.status = 'applied') as rejected,
            bool_or(r.kind = 'correction' and r.status = 'applied') as corrected,
            count(*) filter (where r.kind = 'amended') as amendments,
            max(case when r.kind = 'cancel_rejected' and r.status = 'applied' then r.report_id::integer end) as refused,
            min(r.venue_time) filter (where r.kind = 'cancelled' and r.status = 'applied') as cancelled_at,
            min(r.received_at) filter (where r.kind = 'cancelled' and r.status = 'applied') as cancel_received_at,
            -- A confirmation whose total an operator has overruled is dismissed, and its time may still count.
            min(r.venue_time) filter (where r.kind = 'cancelled' and r.status <> 'held') as earliest_cancel,
            min(r.received_at) filter (where r.kind = 'cancelled' and r.status <> 'held') as earliest_arrival,
            sum(earmark_private.value_of(r.booked_quantity, r.booked_price, r.booked_value)) as notional,
            sum(r.booked_fee_quantity) as fee_quantity,
            bool_or(earmark_private.has_off_value(r) and not r.price_accepted) as off_value,
            max(r.venue_time) filter (where r.kind = 'fill' and r.booked_quantity > 0 and not r.time_accepted)
                as last_fill,
            max(r.booked_price) filter (where r.booked_quantity > 0 and not r.price_accepted) as highest_price,
            min(r.booked_price) filter (where r.booked_quantity > 0 and not r.price_accepted) as lowest_price
        from earmark_private.reports as r
        where $1 is null or r.account_id = $1
        group by r.account_id, r.order_id
    ),

    story as (
        select
            s.account_id, s.order_id, count(*) as steps,
            -- While an order is held back, some steps give it new terms.
            (max(array[s.version, s.quantity, s.price, s.stop_price]) filter (
                where s.version = 1 or s.event in ('amended_here', 'armed', 'resized', 'sent')
            ))[2:] as placed,
            max(s.venue_time) filter (where s.event = 'triggered') as triggered_at,
            bool_or(s.event = 'refused') as refused,
            bool_or(s.event = 'adopted') as adopted,
            count(*) filter (where s.event in ('cancel_requested', 'withdrawn')) as cancels,
            min(s.received_at) filter (where s.event = 'closed') as closed_at,
            bool_or(s.event in ('released', 'closed')) as released,
            bool_or(s.event = 'resolved') as resolved
        from earmark_private.steps as s
        where $1 is null or s.account_id = $1
        group by s.account_id, s.order_id
    )

    select 'summary_follows_from_reports', o.account_id, o.order_id, wrong.figures
    from earmark_private.orders as o
    left join reported as r on o.account_id = r.account_id and o.order_id = r.order_id
    left join story as s on o.account_id = s.account_id and o.order_id = s.order_id
    cross join lateral (
        -- Where the facts leave a range, the stored value is compared with the nearest in that range.
        select concat_ws(
            '; ',
            earmark_private.mismatch('version', o.version, s.steps),
            earmark_private.mismatch('the quantity as placed', o.placed_quantity, s.placed[1]),
            earmark_private.mismatch('the limit as placed', o.placed_limit, s.placed[2]),
            earmark_private.mismatch('the stop as placed', o.placed_stop, s.placed[3]),
            earmark_private.mismatch('triggered_at', o.triggered_at, s.triggered_at),
            earmark_private.mismatch('adopted', o.adopted, s.adopted),
            earmark_private.mismatch('heard', o.heard, r.order_id is not null and (
                o.heard or case when earmark_private.is_conditional(o) then r.believed else r.heard end
            )),
            earmark_private.mismatch('held_count', o.held_count, coalesce(r.held, 0)),
            earmark_private.mismatch('rejected', o.rejected, s.refused or r.rejected is true),
            earmark_private.mismatch('corrected', o.corrected, o.corrected or r.corrected is true),
            earmark_private.mismatch('notional', o.notional, coalesce(r.notional, 0)),
            earmark_private.mismatch('fee_quantity', o.fee_quantity, r.fee_quantity),
            earmark_private.mismatch('booked_off_value', o.booked_off_value is true, r.off_value is true),
            -- The confirmation of an amendment can make a cancel anew.
            earmark_private.mismatch(
                'cancel_requests', o.cancel_requests,
                least(greatest(o.cancel_requests, s.cancels), s.cancels + least(s.cancels, coalesce(r.amendments, 0)))
            ),
            earmark_private.mismatch('cancel_pending', o.cancel_pending, o.cancel_requests > coalesce(r.refused, 0)),
            earmark_private.mismatch(
                'cancelled_at', o.cancelled_at,
                case when coalesce(r.cancelled_at, s.closed_at) is not null then
                    least(greatest(o.cancelled_at, least(r.earliest_cancel, s.closed_at)), r.cancelled_at)
                end
            ),
            earmark_private.mismatch(
                'the start of its late-fill window', earmark_private.late_fills_since(o),
                least(
                    o.cancelled_at, r.cancel_received_at,
                    case when o.cancel_received_at >= r.earliest_arrival then o.cancel_received_at end
                )
            ),
            earmark_private.mismatch('window_passed', o.window_passed, s.released),
            earmark_private.mismatch(
                'booked_after_cancel', o.booked_after_cancel, (r.last_fill > o.cancelled_at) is true
            ),
            earmark_private.mismatch(
                'booked_beyond_limit', o.booked_beyond_limit,
                case
                    when o.splits is null and o.amount is null then earmark_private.is_beyond_limit(
                        o, case o.side when 'buy' then r.highest_price else r.lowest_price end, null
                    )
                    else (earmark_private.with_fills_reviewed(o)).booked_beyond_limit
                end
            ),
            earmark_private.mismatch(
                'what an operator excused', coalesce(o.excused_quantity, o.accepted_quantity),
                case when s.resolved then coalesce(o.excused_quantity, o.accepted_quantity) end
            )
        ) as figures
    ) as wrong
    where ($1 is null or o.account_id = $1) and wrong.figures <> '';
$$;
