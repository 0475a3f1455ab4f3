-- No paper order gains from the fall in price that a corporate action brings.
begin;
select no_plan();

select paper_test.start();
select earmark.deposit_shares('a', 'shares', 'ACME', 10, 200);
select earmark.set_price('ACME', 200);
select earmark.place_order('a', 'resting', 'ACME', 'buy', 10, 150);
select paper_test.drain();
select earmark.record_split('four for one', 'ACME', earmark.clock() + '1 minute', 4, 1);
select paper_test.wait('1 minute');
select earmark.set_price('ACME', 50);
select paper_test.wait('1 minute');
select results_eq(
    'select quantity, price from earmark.positions', 'values (40::numeric, 50::numeric)', '40 shares at 50'
);
select is((select equity from earmark.portfolios), 12000.0, 'the same equity');
select is(paper_test.progress('resting'), 'cancelled 0/10', 'the buy at 150 never fills');
select is(paper_test.available(), 10000.0, 'and its cash is free again');

select earmark.record_dividend('dividend', 'AAPL', earmark.clock(), 5);
select earmark.place_order('a', 'late', 'AAPL', 'buy', 1, 100);
select paper_test.drain();
select is(paper_test.progress('late'), 'working 0/1', 'nothing fills at a price from before a dividend');
select earmark.set_price('AAPL', 95);
select paper_test.drain();
select is(paper_test.progress('late'), 'filled 1/1', 'but at the next');

select books_test.finish();
rollback;
