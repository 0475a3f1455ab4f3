select distinct
    l.name,
    l.value,
    l.account_id
from earmark_routes.all_nodes() as n
cross join earmark_routes.limits(n) as l
