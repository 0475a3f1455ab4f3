create or replace view earmark.instruments as
select
    i.symbol,
    i.calendar,
    i.currency,
    i.tick_size,
    i.lot_size
from earmark_private.instruments as i;

comment on view earmark.instruments is 'How each symbol trades. What is NULL, or has no row, is not checked.';
grant select on earmark.instruments to earmark_reader, earmark_feed;
