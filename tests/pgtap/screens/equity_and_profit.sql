begin;
select plan(6);
select paper_test.start();

select earmark.configure('paper_fee_rate', '0.01');
select earmark.place_order('a', 'resting', 'AAPL', 'buy', 10, 50);
select earmark.place_order('a', '1', 'AAPL', 'buy', 10);
select is((select equity from earmark.portfolios), 10000::numeric, 'open buys do not move equity');
select paper_test.wait('1 second');
select earmark.set_price('AAPL', 120);
select earmark.place_order('a', '2', 'AAPL', 'buy', 10);
select paper_test.wait('1 second');
select earmark.set_price('AAPL', 130);
select earmark.place_order('a', '3', 'AAPL', 'sell', 5);
select is((select equity from earmark.portfolios), 10000 - 2222 + 2600.0, 'nor does an open sale');
select paper_test.wait('1 second');

select results_eq(
    'select quantity, average_cost, realized_pnl, market_value, unrealized_pnl from earmark.positions',
    'values (15.0, 111.1, 643.5 - 5 * 111.1, 1950.0, 1950 - 15 * 111.1)', 'fees count in cost and against proceeds'
);
select results_eq(
    'select cash, market_value, equity from earmark.portfolios', 'values (8421.5, 1950.0, 10371.5)',
    'equity is cash, reserved too, and holdings'
);
select earmark.deposit_shares('a', 'gift', 'PRIVATE', 2, 50);
select is((select equity from earmark.portfolios), 10471.5, 'a holding with no price counts at cost');
select paper_test.books_are_right();

select finish();
rollback;
