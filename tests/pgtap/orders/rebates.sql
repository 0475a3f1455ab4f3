-- A fee below 0 is a rebate.
begin;
select no_plan();

select test.start();
select test.buy(20, 30);
select is(test.fill('f', 20, 30, fee => -0.12), 'applied', 'a fill with a rebate is booked');
select test.order_is('state=filled spent=599.88 reserved=0 released=0.12', 'and costs that much less');
select test.account_is('available=1400.12 spent=599.88', 'the account has the rebate');
select test.position_is('average_cost=29.994', 'and it lowers the cost');
select is(summary, 'Bought 20 at 30.00, 20 filled so far. 599.88 paid, 0.12 released.', 'the story tells it')
from earmark.timeline
where account_id = test.me() and event = 'fill';
select is(test.fill('f', 20, 30, fee => -0.12), 'duplicate', 'it is booked once');
select test.correct('f', 'c', 20, 30, fee => -0.5);
select test.order_is('spent=599.5', 'a correction can change a rebate');

select test.sell(20, 31, 's');
select test.fill('g', 20, 31, 3, fee => -0.25, id => 's');
select test.order_is('spent=-620.25 reserved=0', 'a rebate adds to the proceeds of a sale', 's');
select test.position_is('quantity=0 realized_pnl=20.75', 'and to its profit');

select test.start(1000);
select test.buy(100, 10);
select test.fill('f', 1, 0.01, fee => -1);
select test.order_is('spent=-0.99 reserved=1000.99', 'a live buy holds its budget less what it spent');
select test.account_is('available=0 shortfall=0', 'so even a rebate above the cost takes nothing from the account');
select test.cancelled(total => 1);
select test.account_is('available=1000.99 reserved=0', 'and is free when the order ends');

select test.start();
select test.buy(20, 30);
select is(b.outcome, 'applied', 'a batch takes a rebate')
from earmark.batch(jsonb_build_array(jsonb_build_object(
    'call', 'report_fill', 'account_id', test.me(), 'order_id', 'a', 'fill_id', 'f', 'quantity', 20, 'price', 30,
    'executed_at', test.at(0), 'fee', -0.12
))) as b;
select test.order_is('spent=599.88', 'with the same result');

select test.finish();
rollback;
