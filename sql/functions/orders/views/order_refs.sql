create or replace view earmark.order_refs as
select
    s.account_id,
    s.order_id,
    s.ref,
    'submit' as kind,
    null as amend_id,
    null::integer as request
from earmark_private.steps as s
where s.version = 1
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
    earmark_private.cancel_ref(s.ref, n.request) as ref,
    'cancel' as kind,
    null as amend_id,
    n.request
from earmark_private.orders as o
inner join earmark_private.steps as s on o.account_id = s.account_id and o.order_id = s.order_id and s.version = 1
cross join lateral generate_series(1, o.cancel_requests) as n (request);

comment on view earmark.order_refs is
'What each of an order''s refs stands for. Filter by account_id and order_id; find_order gives them for a ref.';
grant select on earmark.order_refs to earmark_reader;
