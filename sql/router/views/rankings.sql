select
    r.venue,
    r.account_id,
    r.equity,
    rank() over (partition by r.venue order by r.equity desc) as rank,
    min(r.ranked_at) over (partition by r.venue) as ranked_at
from earmark_routes.rankings as r
