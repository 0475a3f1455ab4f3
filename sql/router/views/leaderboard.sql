select
    p.venue,
    p.account_id,
    p.equity,
    rank() over (partition by p.venue order by p.equity desc) as rank
from earmark.portfolios as p
