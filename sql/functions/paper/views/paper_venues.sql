create or replace view earmark.paper_venues as
select
    c.channel,
    c.fills_at,
    c.paused
from earmark_private.channels as c
where c.fills_at is not null;

comment on view earmark.paper_venues is 'The venues that the sweep runs itself, and at which price each fills.';
grant select on earmark.paper_venues to earmark_reader;
