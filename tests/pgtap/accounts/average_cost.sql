-- Cost and profit follow the average-cost method, in execution order, with fees.
begin;
select no_plan();

select test.start(10000);
select test.buy(100, 20);
select test.fill('b1', 10, 10, 1, fee => 10);
select test.position_is('average_cost=11 realized_pnl=0', 'a buy''s fee is in its cost');
select test.sell(5, 1, 's');
select test.fill('s1', 5, 15, 3, fee => 5, id => 's');
select test.position_is('quantity=5 average_cost=11 realized_pnl=15', 'a sale''s comes out of its proceeds');
select test.fill('b3', 5, 19, 4);
select test.position_is('quantity=10 average_cost=15 realized_pnl=15', 'a later buy moves only the cost');

-- Now 20 cost 240 when 5 are sold for 70. The 15 that are left cost 180, and 5 more cost 95.
select test.fill('b2', 10, 13, 2);
select test.position_is(
    'quantity=20 average_cost=13.75 realized_pnl=10', 'a late fill takes its place in time'
);
select test.sweep_at(5);
select test.position_is('quantity=20 average_cost=13.75 realized_pnl=10', 'a sweep changes no figure');
select test.writes_nothing('earmark.sweep()', 'and the next has nothing to do');

-- 20 cost 280, so the 5 cost 70, and 15 are left at 210.
select test.correct('b2', 'c', 10, 17, 6);
select test.position_is('average_cost=15.25 realized_pnl=0', 'a correction counts at the time of its fill');
select test.fill('b3', 5, 19, 2.5);
select test.position_is('average_cost=15 realized_pnl=-5', 'an earlier time moves a fill before the sale');
select test.correct('s1', 'bust', 0, at => 7, id => 's');
select test.position_is('quantity=25 average_cost=15 realized_pnl=0', 'a busted sale realises nothing');
select test.fill('s2', 5, 16, 8, id => 's');
select test.sell(20, 1, 'rest');
select test.fill('s3', 20, 14, 9, id => 'rest');
select test.position_is('quantity=0 realized_pnl=-15', 'a closed position keeps its profit');
select test.fill('b4', 1, 7, 10);
select test.position_is('quantity=1 average_cost=7 realized_pnl=-15', 'and starts its cost afresh');

select test.start();
select test.buy(3, 10);
select test.fill('b', 3, 3, fee => 1);
select test.sell(3, 1, 's');
select test.fill('s' || n, 1, 4, 1 + n, id => 's') from generate_series(1, 3) as n;
select test.position_is('quantity=0 realized_pnl=2', 'thirds leave no dust behind');

select test.finish();
rollback;
