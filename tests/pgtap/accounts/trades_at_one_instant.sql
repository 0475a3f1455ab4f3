-- Trades at one instant go in the order in which their orders were placed, whatever their ids and sides.
begin;
select no_plan();

create function test.profit_and_cost() returns text language sql as $$
    select format('realized=%s cost=%s', p.realized_pnl, p.average_cost)
    from earmark.positions as p
    where p.account_id = test.me();
$$;

select is(
    array(select test.in_every_order(
        $$earmark.deposit_shares(test.me(), 'd', 'XYZ', 10, 10), test.sell(10, 20, 'z'), test.buy(10, 20, 'a')$$,
        array[$$test.fill('s', 10, 20, 0, id => 'z')$$, $$test.fill('b', 10, 20, 0)$$],
        'test.profit_and_cost()'
    )),
    array['realized=100.00 cost=20.00'],
    'on a frozen clock, shares that are sold and bought back realise their whole profit'
);
select earmark.sweep();
select is(test.profit_and_cost(), 'realized=100.00 cost=20.00', 'and the sweep stores that');

select is(
    array(select test.in_every_order(
        $$test.own(10, 10), test.buy(10, 20, 'z'), test.sell(10, 20, 'a')$$,
        array[$$test.fill('s', 10, 20, 0)$$, $$test.fill('b', 10, 20, 0, id => 'z')$$],
        'test.profit_and_cost()'
    )),
    array['realized=50.00 cost=15.00'],
    'a buy that was placed first goes first'
);

select test.start();
select test.own(10, 10);
select test.sell(10, 20, 's');
select test.buy(10, 20);
update earmark_private.orders set ordinal = null
where account_id = test.me();
select test.fill('s', 10, 20, 0, id => 's');
select test.fill('b', 10, 20, 0);
select is(test.profit_and_cost(), 'realized=50.00 cost=15.00', 'among orders from release 0.1.0 buys still go first');

select test.finish();
rollback;
