-- The worst node speaks for each check. What is counted on each node is added up.
select distinct on (h.check_name, h.subject)
    h.check_name,
    h.subject,
    h.verdict,
    h.unit,
    case
        when h.unit in ('messages', 'orders', 'incidents', 'items')
            then sum(h.figure) over (partition by h.check_name, h.subject)
        else h.figure
    end as figure,
    coalesce('Node ' || h.node || ': ', '') || h.advice as advice
from earmark_routes.health_of_nodes() as h
order by h.check_name asc, h.subject asc, array_position('{critical, warning}', h.verdict) asc, h.figure desc nulls last
