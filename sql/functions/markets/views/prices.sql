-- The clock is read once, in the FROM list. Planner: the offsets keep each column from working the quote out again.
create or replace view earmark_private.quotes as
select
    q.symbol,
    earmark_private.as_money((q.quote).price) as price,
    (q.quote).kind as kind,
    (q.quote).as_of as as_of,
    earmark_private.as_money((q.quote).previous_close) as previous_close,
    coalesce((q.quote).valid_until, (q.quote).as_of + case (q.quote).kind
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
    (q.quote).changed_by as changed_by,
    q.clock
from (
    select
        p.symbol,
        own.clock,
        own.quote
    from earmark_private.prices as p
    cross join
        lateral (  -- noqa: ST05
            select
                now.clock,
                case
                    when
                        p.as_of <= now.clock and (  -- noqa: RF03
                            select c.actions_version = 0 from earmark_private.config as c
                            where c.only_row
                        )
                        then p
                    else earmark_private.quote_at(p, now.clock)
                end as quote
            from earmark.clock() as now (clock)
            offset 0  -- noqa: AM09
        ) as own
    union all
    select
        r.symbol,
        inherited.clock,
        inherited.quote
    from earmark_private.renamed_symbols as r
    cross join
        lateral (  -- noqa: ST05
            select
                now.clock,
                earmark_private.inherited_price(r.symbol, now.clock) as quote
            from earmark.clock() as now (clock)
            offset 0  -- noqa: AM09
        ) as inherited
) as q
where (q.quote).as_of is not null;

comment on view earmark_private.quotes is
'Each symbol''s newest price of each kind that is not after the clock, in today''s shares. A symbol with none of '
'its own has that of the symbol that was renamed to it.';

create or replace view earmark.quotes as
select
    q.symbol,
    q.price,
    q.kind,
    q.as_of,
    q.previous_close,
    q.valid_until,
    case
        when q.kind = 'end_of_day'
            then (
                -- A close within 12 hours of this one is of the same day.
                select
                    earmark_private.as_money(earmark_private.price_after_actions(
                        c.symbol,
                        case when c.as_of <= q.as_of - interval '12 hours' then c.price else c.replaced_close end,
                        c.as_of, q.clock
                    ))
                from earmark_private.closes as c
                where
                    c.symbol = q.symbol and c.as_of <= q.as_of
                    and (c.as_of <= q.as_of - interval '12 hours' or c.replaced_close is not null)
                order by c.as_of desc
                limit 1
            )
    end as replaced_close,
    q.changed_by
from earmark_private.quotes as q;

comment on view earmark.quotes is
'Each symbol''s newest live price and newest close that are not after the clock. earmark.prices says which one '
'counts. replaced_close is the close of the day before a close. changed_by is the transaction that wrote the row.';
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
    q.clock <= q.valid_until as fresh
from earmark_private.quotes as q
order by q.symbol asc, q.as_of desc, fresh desc, q.kind desc;

comment on view earmark.prices is
'Each symbol''s price: the newest that is not after the clock, fresh or not. Of a live price and a close with the '
'same as_of, the live one, unless only the close is fresh.';
grant select on earmark.prices to earmark_reader;
