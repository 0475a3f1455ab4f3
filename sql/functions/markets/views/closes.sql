create or replace view earmark.closes as
select
    c.symbol,
    c.as_of,
    earmark_private.as_money(c.price) as price
from earmark_private.closes as c;

comment on view earmark.closes is
'Every end_of_day price, as it was last given, and those ahead of the clock too. Filter it by symbol.';
grant select on earmark.closes to earmark_reader;
