-- A fill is admitted by its execution time, or by the venue's own total.
begin;
select no_plan();

select test.start();
select test.buy();
select test.cancelled(5);
select is(test.fill('at', 30, at => 5), 'applied', 'a fill at the very time of the cancel is booked');
select is(test.fill('after', 10, at => 5.000001), 'held', 'a later one is held');
select is(test.fill('after', 10, at => 5.000001), 'held', 'and its repeat is held again');
select test.incidents_are('contradiction', 'with an incident');
select test.order_is('filled_quantity=30 needs_attention=true', 'and is not applied');
select is(test.cancelled(6, 40), 'applied', 'a total beats none');
select test.order_is(
    'filled_quantity=40 reserved=0 needs_attention=false', 'and admits the fill that fits it'
);
select is(test.fill('more', 1, at => 7), 'held', 'but no more');

select test.start();
select test.buy();
select test.cancelled(5);
select test.fill('f', 10, at => 6);
select test.fill('f', 10, at => 4);
select test.order_is('filled_quantity=10', 'an earlier time for a held fill admits it');
select test.incidents_are('', 'and closes the incident');

select test.start();
select test.buy();
select test.fill('f', 10, at => 6);
select test.cancelled(7);
select test.incidents_are('', 'a fill before the cancel');
select test.cancelled(5);
select is((test.the_order()).release_due_at, test.at(35), 'the earliest confirmation counts');
select test.incidents_are('contradiction', 'so the fill is now later than the cancel');
select test.order_is('filled_quantity=10', 'and stays booked');
select test.cancelled(9);
select is((test.the_order()).release_due_at, test.at(35), 'a later one moves nothing');
select test.cancelled(9, 10);
select test.incidents_are('', 'clocks disagree, totals do not');

select test.start();
select test.buy();
select test.cancelled(5, 20);
select test.cancelled(6);
select test.order_is('reserved=200 release_due_at=null', 'a confirmation with no total does not erase one');

select test.finish();
rollback;
