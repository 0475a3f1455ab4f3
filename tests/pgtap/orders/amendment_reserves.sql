-- An amendment holds the larger of the old and the new reservation until the venue answers.
begin;
select no_plan();

select test.start();
select test.buy();
select test.fill('f', 40, 5);
select test.amend('up', 150);
select test.order_is(
    'quantity=100 reserved=1100', 'an increase is reserved at once, and is not yet in force'
);
select is(earmark.report_amend_rejected(test.me(), 'a', 'up'), 'applied', 'it is refused');
select is(earmark.report_amend_rejected(test.me(), 'a', 'up', 'again'), 'duplicate', 'once');
select test.order_is('quantity=100 reserved=800', 'the old reservation stands');
select test.amend('down', 50, 8);
select test.order_is('quantity=100 limit_price=10 reserved=800', 'a decrease frees nothing yet');
select test.amended('down');
select test.order_is(
    'quantity=50 limit_price=8 price_cap=8 open_quantity=10', 'the quantity includes the fills'
);
select test.order_is('reserved=80', 'an amended order holds just its unfilled quantity at the new cap');
select test.fill('g', 5, 2, 4);
select test.order_is('reserved=40', 'from then on');
select test.refuses($$test.amend('dear', null, 358.01)$$, 'MK005', 'an amendment must be paid for');
select test.amend('dear', null, 358);
select test.account_is(
    'available=0 reserved=1790 shortfall=0', 'with what the order holds and what is available'
);

select test.start();
select test.buy();
select test.amend('up', 150);
select test.fill('f', 100);
select test.order_is(
    'state=partially_filled reserved=500', 'an order is not filled while an increase is pending'
);
select earmark.report_amend_rejected(test.me(), 'a', 'up');
select test.order_is('state=filled reserved=0', 'it is when that is refused');

select test.start(0);
select test.own(100);
select test.sell(50);
select test.refuses($$test.amend('up', 101)$$, 'MK005', 'a sale cannot grow past the shares');
select test.amend('up', 100);
select test.position_is('reserved_quantity=100', 'it reserves them');
select test.amended('up', 70);
select test.position_is('reserved_quantity=70', 'and keeps what the venue granted');

select test.start(1000);
select test.buy();
select earmark.charge_fee(test.me(), 'fee', 50);
select lives_ok($$select test.amend('down', 50)$$, 'an account that is short may still reduce an order');

select test.start();
select earmark.configure('fee_reserve_rate', '0.01');
select test.buy();
select earmark.configure('fee_reserve_rate', '0');
select test.amend('up', 150);
select test.order_is('reserved=1515', 'an amendment reserves for fees as its order did');

select test.finish();
rollback;
