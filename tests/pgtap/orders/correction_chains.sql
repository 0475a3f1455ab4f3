-- Of a fill's corrections the last of a chain wins, then the latest time, then the greater id.
begin;
select no_plan();

select test.start();
select test.buy();
select test.fill('f', 50);
select test.correct('f', 'z', 40, at => 9);
select test.correct('z', 'a', 30, at => 2);
select test.order_is('filled_quantity=30', 'the last of a chain wins, whatever its time and id');

select test.start();
select test.buy();
select test.fill('f', 50);
select test.correct('f', 'a', 40, at => 9);
select test.correct('f', 'z', 30, at => 2);
select test.order_is('filled_quantity=40', 'of two that name the fill, the later');
select test.correct('f', 'c', 20, at => 9);
select test.correct('f', 'b', 10, at => 9);
select test.order_is('filled_quantity=20', 'of equal times, the greater id');
select test.correct('f', 'c', 20, at => 3);
select test.order_is('filled_quantity=10', 'an earlier time for the same correction counts');

select test.start();
select test.buy();
select is(test.correct('c1', 'c2', 30, at => 3), 'held', 'a chain can arrive backwards');
select is(test.correct('f', 'c1', 0), 'held', 'each link waits');
select test.incidents_are('unknown_fill', 'for the fill');
select is(test.fill('f', 50), 'applied', 'which brings them all in');
select test.order_is('filled_quantity=30 spent=300', 'a bust can itself be corrected');
select test.incidents_are('', 'and nothing is left');
select is(test.correct('f', 'c1', 0), 'duplicate', 'a report that was held and applied is a duplicate');

select test.start();
select test.buy();
select test.correct('x', 'y', 10);
select is(test.correct('y', 'x', 20), 'held', 'corrections that name each other have no fill');
select is(test.correct('self', 'self', 20), 'held', 'nor has one that names itself');
select test.order_is('filled_quantity=0', 'and book nothing');

select test.finish();
rollback;
