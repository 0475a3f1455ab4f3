create or replace view earmark.quotes as
select
    p.symbol,
    earmark_private.as_money(p.price) as price,
    p.kind,
    p.as_of,
    earmark_private.as_money(p.previous_close) as previous_close,
    coalesce(p.valid_until, p.as_of + case p.kind
        when 'live'
            then (
                select c.live_price_max_age from earmark_private.config as c
                where c.only_row
            )
        else (
            select c.end_of_day_price_max_age from earmark_private.config as c
            where c.only_row
        )
    end) as valid_until,
    earmark_private.as_money(p.replaced_close) as replaced_close,
    p.changed_by
from earmark_private.prices as p;

comment on view earmark.quotes is
'The stored prices, a live one and a close at most for each symbol. earmark.prices says which one counts. '
'replaced_close is the earlier day''s close that a close took the place of. changed_by is the transaction '
'that wrote the row, for readers that want only what is new to a snapshot.';
grant select on earmark.quotes to earmark_reader;

-- The one place that decides which price is *the* price, and whether it is fresh.
create or replace view earmark.prices as
select distinct on (q.symbol)
    q.symbol,
    q.price,
    q.kind,
    q.as_of,
    q.previous_close,
    q.valid_until,
    (select earmark.clock()) <= q.valid_until as fresh
from earmark.quotes as q
order by q.symbol asc, fresh desc, q.as_of desc, q.kind desc;

comment on view earmark.prices is 'Each symbol''s price: the newest fresh one, or else the newest.';
grant select on earmark.prices to earmark_reader;
