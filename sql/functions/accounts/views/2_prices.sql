-- The one place that decides which price is *the* price, and whether it is fresh.
create or replace view earmark.prices as
select distinct on (p.symbol)
    p.symbol,
    earmark_private.as_money(p.price) as price,
    p.kind,
    p.as_of,
    earmark_private.as_money(p.previous_close) as previous_close,
    life.valid_until,
    (select earmark.clock()) <= life.valid_until as fresh
from earmark_private.prices as p
cross join lateral (
    select
        coalesce(p.valid_until, p.as_of + case p.kind
            when 'live' then (select c.live_price_max_age from earmark_private.config as c where c.only_row)
            else (select c.end_of_day_price_max_age from earmark_private.config as c where c.only_row)
        end) as valid_until
) as life
order by p.symbol asc, fresh desc, p.as_of desc, p.kind desc;

comment on view earmark.prices is 'Each symbol''s price: the newest fresh one, or else the newest.';
grant select on earmark.prices to earmark_reader;
