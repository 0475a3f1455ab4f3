begin;
select plan(7);
select paper_test.start();

select earmark.place_order('a', id, 'AAPL', 'buy', 10, 90) from unnest(array['cancel', 'grow', 'shrink']) as id;
select paper_test.drain();
select earmark.configure('paper_delay', '10 seconds');
select earmark.configure('paper_reorder_rate', '1');
select earmark.set_price('AAPL', 90);
select paper_test.drain();
select is(paper_test.progress('cancel'), 'working 0/10', 'the fills are on their way');

select earmark.configure('paper_delay', '0');
select earmark.cancel_order('a', 'cancel');
select earmark.amend_order('a', 'grow', '1', quantity => 20);
select earmark.amend_order('a', 'shrink', '1', quantity => 5);
select paper_test.drain();
select is(
    (
        select count(*) from earmark.timeline
        where event in ('cancel_rejected', 'amend_rejected')
    ), 3::bigint,
    'each request is refused, because the order has filled at the venue'
);
select is((select next_due_at from earmark.sweep()), '2025-03-04 15:00:10+00', 'the reports are due');
select paper_test.wait('10 seconds');
select is((
    select count(*) from earmark.orders
    where state = 'filled' and quantity = 10
), 3::bigint, 'all fill');
select is((select max(executed_at) from earmark.fills), '2025-03-04 15:00+00', 'at the time of execution');

select earmark.place_order('a', 'kept', 'AAPL', 'buy', 50, 80);
select paper_test.drain();
select earmark.configure('paper_delay', '10 seconds');
select earmark.configure('paper_partial_rate', '1');
select earmark.set_price('AAPL', 80);
select earmark_paper.step('a');
select earmark.amend_order('a', 'kept', '1', quantity => 0.5);
select paper_test.wait('1 second');
select paper_test.wait('10 seconds');
select ok(state = 'filled' and quantity between 1 and 49, 'an amendment cannot go below what the venue filled')
from earmark.orders
where order_id = 'kept';
select paper_test.books_are_right();

select finish();
rollback;
