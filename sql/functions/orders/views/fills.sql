create or replace view earmark.fills as
select
    f.account_id,
    f.order_id,
    f.report_id as fill_id,
    o.symbol,
    o.side::text as side,
    f.booked_quantity as quantity,
    earmark_private.as_money(f.booked_price) as price,
    earmark_private.as_money(f.booked_fee) as fee,
    f.venue_time as executed_at,
    f.received_at,
    earmark_private.as_money(earmark_private.value_of(f.booked_quantity, f.booked_price, f.booked_value)) as value,
    coalesce(f.booked_fee_quantity, 0) as fee_quantity
from earmark_private.reports as f
inner join earmark_private.orders as o on f.account_id = o.account_id and f.order_id = o.order_id
where f.kind = 'fill' and f.booked_quantity > 0;

comment on view earmark.fills is
'The booked fills, as corrected. Busted and held ones are not here. value is the cash before the fee: what the venue '
'billed, or else quantity times price.';
grant select on earmark.fills to earmark_reader;
