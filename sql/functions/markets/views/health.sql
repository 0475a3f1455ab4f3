create or replace view earmark_private.check_calendar_ends as
with recursive in_use (calendar) as (
    -- A jump in the index for each calendar, however many symbols have it.
    select min(i.calendar) from earmark_private.instruments as i
    union all
    select
        (
            select min(i.calendar) from earmark_private.instruments as i
            where i.calendar > previous.calendar
        ) as calendar
    from in_use as previous
    where previous.calendar is not null
)

select
    'calendar_ends' as check_name,
    u.calendar as subject,
    case when remaining.seconds < 31 * 86400 then 'warning' else 'ok' end as verdict,
    remaining.seconds as figure,
    'seconds' as unit,
    'Past its last session, orders are rejected with no_session. Load more with `earmark calendar`.' as advice
from in_use as u
cross join
    lateral (
        select greatest(extract(epoch from max(s.closes_at) - earmark.clock()), 0) as seconds
        from earmark_private.sessions as s
        where s.calendar = u.calendar
    ) as remaining
where u.calendar is not null;
