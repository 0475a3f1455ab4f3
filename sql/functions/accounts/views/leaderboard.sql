create or replace view earmark.leaderboard as
select
    p.venue,
    rank() over (partition by p.venue order by p.equity desc) as rank,
    p.account_id,
    p.equity
from earmark.portfolios as p;

comment on view earmark.leaderboard is 'Accounts ranked by equity within their venue. Equals share a rank.';
grant select on earmark.leaderboard to earmark_reader;
