create or replace view earmark.order_refs as
select
    o.account_id,
    o.order_id,
    o.ref,
    'submit' as kind,
    null as amend_id,
    null::integer as request
from earmark_private.orders as o
union all
select
    a.account_id,
    a.order_id,
    a.ref,
    'amend' as kind,
    a.amend_id,
    null as request
from earmark_private.amendments as a
union all
select
    o.account_id,
    o.order_id,
    earmark_private.cancel_ref(o.ref, n.request) as ref,
    'cancel' as kind,
    null as amend_id,
    n.request
from earmark_private.orders as o
cross join lateral generate_series(1, o.cancel_requests) as n (request);

comment on view earmark.order_refs is
'What each of an order''s refs stands for. Filter by account_id and order_id; find_order gives them for a ref.';
grant select on earmark.order_refs to earmark_reader;
