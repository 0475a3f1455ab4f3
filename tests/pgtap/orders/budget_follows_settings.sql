-- A budget is made from the settings of the moment at which the order is placed.
begin;
select no_plan();

select test.start(10000);
select earmark.configure('market_buy_margin', '0.1');
select earmark.configure('fee_reserve_rate', '0.01');
select earmark.set_price('XYZ', 10);
select test.buy(100, null);
select test.order_is('price_cap=11 reserved=1111', 'quantity x price x (1 + margin) x (1 + fee rate)');
select test.buy(100, 10, 'b');
select test.order_is('price_cap=10 reserved=1010', 'a limit has no margin', 'b');
select earmark.configure('market_buy_margin', '0.5');
select earmark.configure('fee_reserve_rate', '0.5');
select earmark.set_price('XYZ', 20, test.past(1));
select test.fill('f', 50, 11, fee => 20);
select test.order_is('price_cap=11 reserved=555.5 spent=570', 'later settings and prices do not move it');

select test.finish();
rollback;
