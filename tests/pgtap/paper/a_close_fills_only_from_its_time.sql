-- A close that was loaded ahead of its time fills nothing until then, and needs no further call to wake the venue.
begin;
select no_plan();
select paper_test.start();

select earmark.set_price('AAPL', 90, '2025-03-04 21:00+00', 'end_of_day');
select is(next_due_at, null, 'with no order, it is no work') from earmark.sweep();
select earmark.place_order('a', 'limit', 'AAPL', 'buy', 10, 95);
select earmark.place_order('a', 'market', 'AAPL', 'buy', 1);
select paper_test.drain();
select is(average_price, 100.0, 'meanwhile the close before it counts') from earmark.orders
where order_id = 'market';
select is(s.next_due_at, '2025-03-04 21:00+00', 'it is due at its time for ' || coalesce(account, 'the venue'))
from unnest(array[null, 'a']) as account
cross join earmark.sweep(account_id => account) as s;
select paper_test.wait('5:59:59.999999');
select is(paper_test.progress('limit'), 'working 0/10', 'not before');
select paper_test.wait('1 microsecond');
select is(average_price, 90.0, 'and then it fills') from earmark.orders
where order_id = 'limit';

select finish();
rollback;
