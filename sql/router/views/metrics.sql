-- Counts add up. For an age, a percentile or a ratio, the worst node speaks.
select
    m.metric,
    m.labels,
    m.description,
    case when m.metric ~ '_(seconds|ratio)$' then max(m.value) else sum(m.value) end as value
from earmark_routes.all_nodes() as n
cross join earmark_routes.metrics(n) as m
group by m.metric, m.labels, m.description
