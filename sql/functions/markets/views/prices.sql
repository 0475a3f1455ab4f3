create or replace function earmark_private.price_context(
    out clock timestamptz, out has_actions boolean, out live_max_age interval, out close_max_age interval
)
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
begin
    -- What reading a price needs to know. In a FROM list it is read once for all rows.
    select c.clock, c.actions_version > 0, c.live_price_max_age, c.end_of_day_price_max_age
    into clock, has_actions, live_max_age, close_max_age
    from earmark_private.context() as c;
end;
$$;

grant execute on function earmark_private.price_context to earmark_reader;

-- Planner: the offset keeps each column from working the quote out again.
create or replace view earmark_private.quotes as
select
    known.symbol,
    earmark_private.as_money((q.quote).price) as price,
    (q.quote).kind as kind,
    (q.quote).as_of as as_of,
    earmark_private.as_money((q.quote).previous_close) as previous_close,
    coalesce(
        (q.quote).valid_until,
        (q.quote).as_of + case (q.quote).kind when 'live' then q.live_max_age else q.close_max_age end
    ) as valid_until,
    (q.quote).changed_by as changed_by,
    q.clock
from (
    select
        p.symbol,
        p as latest  -- noqa: RF02
    from earmark_private.prices as p
    union all
    select
        r.symbol,
        null as latest
    from earmark_private.renamed_symbols as r
) as known
cross join
    lateral (  -- noqa: ST05
        select
            now.*,
            case
                when (known.latest).as_of is null then earmark_private.inherited_price(known.symbol, now.clock)
                when now.has_actions then earmark_private.quote_after_actions(given.quote, now.clock)
                else given.quote
            end as quote
        from earmark_private.price_context() as now
        cross join
            lateral (
                -- The closes are read only while the latest is still ahead.
                select
                    case
                        when (known.latest).as_of <= now.clock then known.latest
                        when (known.latest).kind = 'end_of_day' then earmark_private.close_at(known.symbol, now.clock)
                    end as quote
            ) as given
        offset 0  -- noqa: AM09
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
