create or replace view earmark.timeline as
select
    o.account_id,
    o.order_id,
    (t.step).version as version,
    (t.step).event as event,
    (t.step).venue_time as venue_time,
    (t.step).received_at as received_at,
    concat_ws(
        ' ',
        earmark_private.what_happened(t.step, o, coalesce((t.step).filled_quantity, 0)),
        earmark_private.what_moved(t.step, t.reserved, t.shares_freed)
    ) collate "C" as summary,  -- noqa: RF02
    earmark_private.as_money(t.reserved) as reserved,
    earmark_private.as_money(t.spent) as spent,
    earmark_private.as_money((t.step).available) as available
from earmark_private.orders as o
cross join lateral (
    select
        s as step,  -- noqa: RF02
        coalesce(sum(s.reserved_change) over story, 0) as reserved,
        coalesce(sum(s.spent_change) over story, 0) as spent,
        coalesce(lag(s.reserved_quantity) over story, 0) - coalesce(s.reserved_quantity, 0)
        - greatest(coalesce(s.filled_quantity, 0) - coalesce(lag(s.filled_quantity) over story, 0), 0) as shares_freed
    from earmark_private.steps as s
    where s.account_id = o.account_id and s.order_id = o.order_id
    window story as (order by s.version)
) as t;

comment on view earmark.timeline is
'An order''s story, a sentence for each version. venue_time is when it happened at the venue, and '
'received_at when Earmark took it in. reserved and spent are the order''s after the step, and available is '
'the account''s.';
grant select on earmark.timeline to earmark_reader;
