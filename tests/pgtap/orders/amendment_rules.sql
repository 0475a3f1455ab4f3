-- One amendment is pending at a time, and the venue's terms override ours.
begin;
select no_plan();

select test.start(5000);
select test.buy();
select test.fill('f', 40);
select test.refuses($$test.amend('low', 39)$$, 'MK007', 'the quantity cannot go below the fills');
select test.amend('m1', 120, 11);
select test.refuses($$test.amend('m2', 130)$$, 'MK007', 'one at a time');
select test.refuses($$test.amend('m1', 121, 11)$$, 'MK003', 'an id with another quantity');
select test.refuses($$test.amend('m1', 120)$$, 'MK003', 'or another limit');
select test.amended('m1', 110);
select test.order_is(
    'quantity=110 limit_price=11 reserved=770', 'the venue''s term wins, and ours fills the gap'
);
select is(test.amended('unasked', null, 9, 5), 'applied', 'the venue may amend by itself');
select test.order_is('quantity=110 limit_price=9 reserved=630', 'one term');
select test.amended('older', 90, 12, 4);
select test.order_is('quantity=90 limit_price=9', 'for each term the latest time wins');
select test.amended('z', null, 8, 5);
select test.amended('b', null, 7, 5);
select test.order_is('limit_price=8', 'then the greater id');
select test.amended('older', 90, 12, 2);
select test.order_is('quantity=110', 'an earlier time for the same fact counts');
select test.fill('g', 10, 12, 2);
select test.incidents_are('', 'a fill is judged by the loosest limit that the order ever had');
select test.cancel();
select test.refuses($$test.amend('m3', 130)$$, 'MK007', 'no amendment after a cancel request');
select test.cancelled(9, 50);
select test.refuses($$test.amend('m3', 130)$$, 'MK007', 'nor on a finished order');

select test.start();
select test.buy();
select test.amend('down', 50);
select test.fill('f', 80);
select test.amended('down', 80);
select test.order_is(
    'state=filled quantity=80 reserved=0', 'a venue that could not go lower reports what it kept'
);

select test.start(1000);
select test.buy();
select is(test.amended('unasked', 150), 'applied', 'the venue''s increase is a fact, paid for or not');
select test.account_is('reserved=1500 shortfall=500', 'and can leave a shortfall');

select test.finish();
rollback;
