create or replace view earmark_paper.failures as
select
    b.account_id,
    b.order_id,
    b.failed_at,
    b.last_error,
    b.venue,
    b.passes_pause
from earmark_paper.book as b
where b.failed_at is not null
union all
select
    w.account_id,
    w.order_id,
    w.failed_at,
    w.last_error,
    w.venue,
    w.passes_pause
from earmark_paper.watches as w
where w.failed_at is not null;

create or replace view earmark_paper.failing_orders as
select
    f.account_id,
    f.order_id,
    f.failed_at,
    f.last_error
from earmark_paper.failures as f;

comment on view earmark_paper.failing_orders is
'Paper orders and stops whose last turn in the sweep raised an error. Every pass tries them again, after the others.';
grant select on earmark_paper.failing_orders to earmark_reader;
