create or replace view earmark_paper.failing_orders as
select
    b.account_id,
    b.order_id,
    b.failed_at,
    b.last_error
from earmark_paper.book as b
where b.failed_at is not null;

comment on view earmark_paper.failing_orders is
'Paper orders whose last turn in the sweep raised an error. Every pass tries them again, after the others.';
grant select on earmark_paper.failing_orders to earmark_reader;
