-- A correction waits for its fill.
begin;
select no_plan();

select test.start();
select test.buy();
select is(test.correct('f', 'c', 30), 'held', 'it is held');
select is(test.correct('f', 'c', 30), 'held', 'and again');
select test.incidents_are('unknown_fill', 'with an incident');
select test.order_is('state=working filled_quantity=0', 'it books nothing, but the venue has reported');
select test.outbox_is('', 'so it answers the submit');
select test.fill('other', 5);
select test.incidents_are('unknown_fill', 'another fill is not its fill');
select test.refuses($$test.resolve('unknown_fill', 'book')$$, 'MK007', 'it cannot be booked');
select test.resolve('unknown_fill', 'dismiss');
select test.incidents_are('', 'it can be dismissed');
select test.fill('f', 50);
select test.order_is('filled_quantity=55', 'and then corrects nothing');

select test.start();
select test.buy();
select test.cancelled(5);
select test.fill('late', 10, at => 6);
select test.correct('late', 'bust', 0, at => 7);
select test.incidents_are(
    '', 'a held fill is judged on its corrected figures, and a bust disagrees with nothing'
);

select test.finish();
rollback;
