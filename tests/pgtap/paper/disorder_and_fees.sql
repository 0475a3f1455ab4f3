begin;
select plan(10);
select paper_test.start();

select earmark.configure('paper_fee_rate', '0.001');
select earmark.configure('fee_reserve_rate', '0.001');
select earmark.configure('paper_duplicate_rate', '1');
select earmark.configure('paper_delay', '20 seconds');
select earmark.place_order('a', 'o', 'AAPL', 'buy', 10, 100);
select paper_test.drain();
select is(paper_test.progress('o'), 'accepted 0/10', 'a delayed venue says nothing at first');
select is((select count(*) from earmark_paper.wire), 4::bigint, 'two reports and their copies are on the way');
select earmark.cancel_order('a', 'o');
select is(paper_test.progress('o'), 'cancel_requested 0/10', 'the order has left, so it cannot be withdrawn');
select paper_test.wait('20 seconds');
select is(paper_test.available(), 8999::numeric, 'the fill and its fee are booked once');
select is_empty('select * from earmark_paper.wire', 'no report takes longer than the delay');

select earmark.configure('paper_duplicate_rate', '0');
select count(*) from generate_series(1, 40) as n, earmark.place_order('a', 'in order ' || n, 'AAPL', 'buy', 0.1);
select paper_test.drain();
select paper_test.wait('10 seconds');
select ok(count(distinct state) = 3, 'delays differ') from earmark.orders;
select paper_test.wait('10 seconds');
select is_empty($$select * from earmark.timeline where event = 'fill' and version = 2$$, 'but keep the order');

select earmark.configure('paper_delay', '0');
select earmark.configure('paper_reorder_rate', '0.5');
select count(*) from generate_series(1, 40) as n, earmark.place_order('a', 'mixed ' || n, 'AAPL', 'buy', 0.1);
select earmark_paper.step();
select ok(count(*) between 2 and 20, 'reordered, about a quarter of the fills overtake their acknowledgement')
from earmark.timeline
where event = 'fill' and version = 2;
select is_empty($$select * from earmark.orders where state <> 'filled'$$, 'with no delay, within the same step');
select paper_test.books_are_right();

select finish();
rollback;
