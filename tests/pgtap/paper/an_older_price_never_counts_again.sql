-- When the feed goes quiet, an order waits. It does not trade at a close that the market has left behind.
begin;
select no_plan();
select paper_test.start();

select earmark.deposit_shares('a', s, s, 10, 30) from unnest(array['EARLY', 'LATE']) as s;
select earmark.set_price('EARLY', 40, '2025-03-03 21:00+00', 'end_of_day') from generate_series(1, 2);
select earmark.set_price(s, 32) from unnest(array['EARLY', 'LATE', 'EARLY', 'LATE']) as s;
select earmark.set_price('LATE', 40, '2025-03-03 21:00+00', 'end_of_day') from generate_series(1, 2);
select earmark.place_order('a', s, s, 'sell', 10, 38) from unnest(array['EARLY', 'LATE']) as s;
select paper_test.drain();
select is(next_due_at, null, 'nothing is due when the live price goes stale') from earmark.sweep();
select paper_test.wait('6 minutes');
select is(paper_test.progress(symbol), 'working 0/10', symbol || ': the sale rests') from earmark.positions;
select is(market_value, 320.0, symbol || ': the holding is valued at the live price') from earmark.positions;

select earmark.set_price('AAPL', 120);
select earmark.set_price('AAPL', 100, kind => 'end_of_day');
select earmark.place_order('a', 'o', 'AAPL', 'buy', 10, 100);
select paper_test.drain();
select is(next_due_at, '2025-03-04 15:11:00.000001+00', 'a close of the live price''s own instant is no older')
from earmark.sweep();
select paper_test.wait('5 minutes');
select is(paper_test.progress('o'), 'working 0/10', 'it does not count while the live price is fresh');
select paper_test.wait('1 microsecond');
select is(paper_test.progress('o'), 'filled 10/10', 'and then it does');

select finish();
rollback;
