create or replace view earmark.rankings as
select
    r.venue,
    r.rank,
    r.account_id,
    r.equity,
    (
        select v.ranked_at from earmark_private.rankings as v
        where v.venue = r.venue
    ) as ranked_at
from earmark_private.ranks as r;

comment on view earmark.rankings is
'The leaderboard as it stood at ranked_at, for the venues that refresh_rankings has stored. The top of a venue, and '
'one account''s rank, cost the same however many accounts there are.';
grant select on earmark.rankings to earmark_reader;
