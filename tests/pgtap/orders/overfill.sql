-- What would take an order past its quantity is held.
begin;
select no_plan();

select test.start();
select test.buy();
select test.fill('f1', 60);
select is(test.fill('f2', 40.5), 'held', 'a fill past the quantity');
select test.order_is('filled_quantity=60 reserved=400 needs_attention=true', 'is not applied');
select test.incidents_are('overfill', 'and is reported');
select test.refuses($$test.resolve('overfill', 'release')$$, 'MK007', 'there is nothing to release');
select test.resolve('overfill', 'book');
select test.order_is(
    'state=filled quantity=100.5 filled_quantity=100.5 spent=1005', 'booked, the order grows'
);
select test.incidents_are('', 'and all is well');
select is(test.fill('f2', 40.5), 'duplicate', 'it is a fill like any other');
select is(test.fill('f3', 1), 'held', 'the next one is held again');
select test.resolve('overfill', 'dismiss');
select is(test.fill('f3', 1), 'duplicate', 'dismissed, it is still known');
select test.correct('f1', 'c', 10);
select test.order_is('filled_quantity=50.5', 'and is not booked when there is room');
select test.incidents_are('', 'nor reported again');

select test.start();
select test.buy();
select test.fill('f', 60);
select is(test.correct('f', 'c', 101), 'held', 'a correction past the quantity');
select test.incidents_are('overfill', 'is an overfill');
select test.order_is('filled_quantity=60', 'the fill stands');
select test.amended('m', 101);
select test.order_is('state=filled filled_quantity=101', 'a larger quantity admits it');
select test.incidents_are('', 'and closes the incident');

select test.start();
select test.buy();
select test.fill('f', 60);
select test.correct('f', 'c', 120);
select test.resolve('overfill', 'book');
select test.order_is('state=filled quantity=120 spent=1200', 'so does an operator');

select test.start();
select test.buy();
select test.fill('f', 60);
select is(test.amended('m', 59), 'held', 'an amendment below what is booked');
select test.incidents_are('overfill', 'is an overfill');
select test.order_is('quantity=100', 'the terms stand');
select test.correct('f', 'c', 50);
select test.order_is('quantity=59 open_quantity=9', 'a correction admits it');
select test.incidents_are('', 'and closes the incident');

select test.start();
select test.buy();
select test.fill('f', 60);
select test.amended('m', 50);
select test.resolve('overfill', 'book');
select test.order_is('state=filled quantity=60 reserved=0', 'booked, it ends the order at what has filled');

select test.start();
select test.buy();
select test.fill('f', 100);
select test.fill('g', 100, at => 3);
select test.correct('f', 'bust', 0);
select test.order_is('state=filled spent=1000', 'a bust makes room for the trade that replaced it');
select test.incidents_are('', 'with nobody''s help');

select test.start();
select test.buy();
select test.fill('f', 1000);
select test.resolve('overfill', 'dismiss');
select is(test.correct('f', 'c', 100), 'applied', 'a dismissed fill is judged anew on its corrected figures');
select test.order_is('state=filled spent=1000 needs_attention=false', 'and booked');

select test.finish();
rollback;
