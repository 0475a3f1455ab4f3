create or replace view earmark.channels as
select
    c.channel,
    c.kind,
    c.topics,
    c.paused,
    c.supports,
    c.role
from earmark_private.channels as c;

comment on view earmark.channels is 'The venues, participants and subscribers that messages go to.';
grant select on earmark.channels to earmark_reader;
