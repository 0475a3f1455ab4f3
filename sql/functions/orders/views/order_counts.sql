-- Orders by state, for the metrics. Reads the live orders and the accounts, and never the history.
create or replace view earmark_private.order_counts as
select
    o.state::text as state,
    count(*) as orders,
    min(o.placed_at) as oldest_placed_at
from earmark_private.orders as o
where o.live
group by o.state
union all
select
    finished.state,
    sum(finished.orders)::bigint as orders,
    null as oldest_placed_at
from earmark_private.accounts as a
cross join
    lateral (
        values ('filled', a.filled_orders), ('cancelled', a.cancelled_orders), ('rejected', a.rejected_orders)
    ) as finished (state, orders)
group by finished.state;
