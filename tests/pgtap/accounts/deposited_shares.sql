-- Shares come in once for each transfer id, at their cost, and move no cash.
begin;
select no_plan();

select test.start(100);
select test.row_is(
    to_jsonb(earmark.deposit_shares('ann', 't', ' xyz', 10, 8)),
    'symbol=XYZ quantity=10 average_cost=8',
    'a position'
);
select test.account_is('available=100 funded=100 spent=0', 'no cash moves');
select test.go(5);
select test.writes_nothing(
    $$earmark.deposit_shares('ann', 't', 'XYZ', 10, 8)$$, 'a later repeat changes nothing'
);
select test.refuses(
    $$earmark.deposit_shares('ann', 't', 'ABC', 10, 8)$$, 'MK003', 'another symbol conflicts'
);
select test.refuses($$earmark.deposit_shares('ann', 't', 'XYZ', 11, 8)$$, 'MK003', 'another quantity');
select test.refuses($$earmark.deposit_shares('ann', 't', 'XYZ', 10, 9)$$, 'MK003', 'another price');
select test.sell(5);
select test.fill('f', 5, 20, 6);
select earmark.deposit_shares('ann', 'u', 'XYZ', 10, 12, test.at(7));
select test.position_is('quantity=15 realized_pnl=60', 'shares acquired after a sale are not in its cost');
select earmark.deposit_shares('ann', 'v', 'XYZ', 10, 12, test.at(1));
select test.position_is('quantity=25 average_cost=10.8 realized_pnl=50', 'those acquired before it are');

select test.finish();
rollback;
