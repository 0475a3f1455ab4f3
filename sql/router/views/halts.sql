-- A halt stands as long as it does on any node.
select distinct on (h.halt_id, h.account_id)
    h.halt_id,
    h.account_id,
    h.venue,
    h.symbol,
    h.cancel,
    h.note,
    h.halted_at,
    h.halted_by,
    h.lifted_at,
    h.lifted_by,
    h.lift_note,
    sum(h.live_orders) over (partition by h.halt_id, h.account_id) as live_orders
from earmark_routes.all_nodes() as n
cross join earmark_routes.halts(n) as h
order by h.halt_id asc, h.account_id asc, h.lifted_at desc nulls first, h.halted_at asc
