-- Equity is cash, reserved or not, plus the holdings at the price, or else at cost.
begin;
select no_plan();

create function test.portfolio_is(expected text, description text) returns text language sql as $$
    select test.row_is(to_jsonb(p), expected, description) from earmark.portfolios as p where p.account_id = 'ann';
$$;

select test.start(2000);
select test.buy();
select test.portfolio_is('cash=2000 market_value=0 equity=2000', 'placing an order does not move equity');
select test.fill('f', 40);
select test.portfolio_is('cash=1600 market_value=400 equity=2000', 'a holding with no price counts at cost');
select test.position_is('price=null market_value=400', 'in its position too');
select earmark.set_price('XYZ', 12);
select test.position_is('price=12 market_value=480 unrealized_pnl=80', 'with a price, at that');
select earmark.deposit_shares('ann', 't', 'ABC', 2, 10);
select test.portfolio_is('cash=1600 market_value=500 equity=2100', 'all holdings count');

select earmark.open_account('bob', 2101, 'broker');
select earmark.open_account('cy', 5, 'broker');
select earmark.open_account('player', 1);
select set_eq(
    'select venue, rank, account_id, equity from earmark.leaderboard',
    $$
        values ('broker', 1, 'bob', 2101), ('broker', 2, 'ann', 2100), ('broker', 3, 'cy', 5), ('paper', 1,
        'player', 1)
    $$,
    'accounts are ranked within their venue'
);
select earmark.charge_fee('ann', 'fee', 1700);
select test.portfolio_is('cash=-100 equity=400', 'what is owed counts against equity');

select test.finish();
rollback;
