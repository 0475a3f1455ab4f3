-- A view calls its functions as the reader, so each path through the views needs its grants.
begin;
select no_plan();

select test.start();
select books_test.price(10, 'end_of_day');
select books_test.place('buy', 10, 10);
select test.fill('f', 5);
select test.correct('f', 'c', 4);
select books_test.dividend(1, 3);
select books_test.split(2, 1, 4);
select books_test.rename(5);
select test.fill('g', 2, 5, 6);
select earmark.report_balances('broker', 's', test.at(6), 0, '{}');
select earmark.refresh_rankings('broker');
select earmark.record_dividend('not posted yet', books_test.symbol('.N'), test.at(6), 1);

set local role earmark_reader;  -- noqa: PRS
select isnt_empty(format('select t from earmark.%s as t', source), source)
from
    unnest(array[
        'accounts', 'positions', 'portfolios', 'leaderboard', 'watchlist', 'prices', 'quotes', 'ledger', 'activity',
        'corporate_actions', 'breaks', 'rankings', 'positions_at(''ann'', ''2031-01-01'')',
        'portfolio_at(''ann'', ''2031-01-01'')', 'equity_curve(''ann'', ''2030-01-07'', ''2030-01-08'')'
    ]) as source;
reset role;

select books_test.finish();
rollback;
