create or replace view earmark.halts as
select
    h.halt_id,
    h.account_id,
    h.venue,
    h.symbol,
    h.cancel,
    case
        when h.lifted_at is not null then null
        when h.account_id is not null
            then (
                select count(*) from earmark_private.orders as o
                inner join earmark_private.accounts as a on o.account_id = a.account_id
                where
                    o.live and o.account_id = h.account_id
                    and earmark_private.covers(h, o.account_id, a.venue, o.symbol)  -- noqa: RF02
            )
        else (
            select count(*) from earmark_private.orders as o
            inner join earmark_private.accounts as a on o.account_id = a.account_id
            where o.live and earmark_private.covers(h, o.account_id, a.venue, o.symbol)  -- noqa: RF02
        )
    end as live_orders,
    h.note,
    h.halted_at,
    h.halted_by,
    h.lifted_at,
    h.lifted_by,
    h.lift_note
from earmark_private.halts as h;

comment on view earmark.halts is
'Each halt. It stands while lifted_at is null, and live_orders then counts the orders under it that can still trade.';
grant select on earmark.halts to earmark_reader;

-- A frozen account is ordinary business, and may stay so for months.
create or replace view earmark_private.check_halts as
select
    'halts' as check_name,
    null as subject,
    case when count(*) > 0 then 'warning' else 'ok' end as verdict,
    count(*) as figure,
    'halts' as unit,
    'Orders are refused under halt ' || string_agg(earmark_private.quoted(h.halt_id), ', ' order by h.halt_id)
    || '. earmark.halts says why, and earmark.lift_halt lifts one.' as advice
from earmark_private.halts as h
where coalesce(h.account_id, '') = '' and h.lifted_at is null;
