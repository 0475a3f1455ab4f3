create or replace view earmark.sessions as
select
    s.calendar,
    s.day,
    s.opens_at,
    s.closes_at
from earmark_private.sessions as s;

comment on view earmark.sessions is 'When each calendar''s market is open.';
grant select on earmark.sessions to earmark_reader, earmark_feed;
