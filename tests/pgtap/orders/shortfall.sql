-- A trade that happened is booked even if it cannot be paid.
begin;
select no_plan();

select test.start(1000);
select test.buy();
select test.cancelled(5);
select test.sweep_at(35);
select test.fill('f1', 20);
select test.account_is(
    'available=800 reserved=0 shortfall=0', 'a fill after the release comes from what is available'
);
select earmark.withdraw(test.me(), 'out', 700);
select is(test.fill('f2', 30), 'applied', 'and is booked when that is not enough');
select test.account_is('available=0 spent=500 funded=300 shortfall=200', 'the account is short');
select test.incidents_are('shortfall', 'and says so');
select test.buy(1, 1, 'b');
select test.order_is('reason=insufficient_funds', 'it can buy nothing', 'b');
select test.refuses($$earmark.withdraw(test.me(), 'more', 1)$$, 'MK005', 'nor withdraw');
select test.refuses($$test.resolve('shortfall', 'dismiss')$$, 'MK007', 'a shortfall cannot be dismissed');
select earmark.deposit(test.me(), 'some', 199);
select test.incidents_are('shortfall', 'a part does not close it');
select earmark.deposit(test.me(), 'rest', 1);
select test.incidents_are('', 'the whole does');
select is(count(*), 1::bigint, 'it was one incident throughout') from earmark.incidents;

select test.start(1050);
select earmark.set_price('XYZ', 10);
select test.buy(100, null);
select is(test.fill('f', 50, 12), 'applied', 'a market buy may fill above its cap');
select test.account_is(
    'available=0 reserved=525 spent=600 shortfall=75', 'the unfilled half keeps its share'
);
select test.incidents_are('shortfall', 'a cap is not a limit, so nothing is contradicted');
select test.cancelled(5, 50);
select test.incidents_are('', 'a release can end a shortfall');

select test.start(0);
select test.own(100);
select test.sell();
select test.cancelled(5);
select test.sweep_at(35);
select test.sell(100, 10, 'b');
select test.fill('late', 60);
select test.position_is(
    'quantity=40 reserved_quantity=100', 'a late sale takes shares that another has reserved'
);
select test.incidents_are('shortfall', 'which is a shortfall');
select test.fill('f', 100, at => 36, id => 'b');
select test.position_is('quantity=-60 reserved_quantity=0', 'shares sold twice leave a negative position');
select test.incidents_are('shortfall', 'which is one too');
select earmark.deposit_shares(test.me(), 'cover', 'XYZ', 60, 10);
select test.incidents_are('', 'until they are deposited');

select test.finish();
rollback;
