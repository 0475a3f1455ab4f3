-- A total keeps its own time, and is compared with the fills as they stood then.
begin;
select no_plan();

select test.start();
select test.buy();
select test.fill('f', 50);
select test.cancelled(5, 50);
select test.correct('f', 'c', 30, at => 9);
select test.sweep_at(60);
select test.order_is(
    'filled_quantity=30 reserved=0', 'a fill reduced after the total was not missing from it'
);
select test.incidents_are('', 'so nothing is');

select test.start();
select test.buy();
select test.fill('f', 50);
select test.cancelled(5, 50);
select test.correct('f', 'c', 30, at => 4);
select test.order_is('reserved=200', 'reduced before the total, it leaves a gap');
select test.sweep_at(60);
select test.incidents_are('missing_fills', 'which is reported');

select test.start();
select test.buy();
select test.fill('f', 50);
select test.cancelled(5, 50);
select is(test.correct('f', 'c', 60, at => 9), 'applied', 'a fill is raised after the total');
select test.incidents_are('', 'it exceeds the total now, but did not then');

select test.start();
select test.buy();
select test.fill('f', 50);
select test.cancelled(5, 50);
select test.fill('g', 50, at => 2);
select test.incidents_are('contradiction', 'fills exceed the total then and now');
select test.correct('f', 'c', 0, at => 9);
select test.incidents_are('', 'but the venue may bust a trade and report another');
select test.order_is('filled_quantity=50 reserved=0', 'which stands');

select test.start();
select test.buy();
select test.fill('f', 30);
select test.cancelled(5, 50);
select test.correct('f', 'c', 50, at => 9);
select test.order_is('reserved=200', 'a later correction does not stand in for a fill that was missing');
select test.sweep_at(60);
select test.incidents_are('missing_fills', 'it is still missed');

select test.start();
select test.buy();
select test.fill('f', 50);
select test.status(50, 2);
select test.correct('f', 'c', 0, at => 3);
select test.status(0, 4);
select test.sweep_at(60);
select test.incidents_are('', 'each status is judged at its own time');
select test.status(50, 61);
select test.sweep_at(91);
select test.incidents_are('missing_fills', 'so the same figure later is a new fact');

select test.start();
select test.buy();
select test.fill('f', 50);
select test.cancelled(5, 50);
select test.correct('f', 'c', 30, at => 6);
select is(test.cancelled(7, 30), 'applied', 'two totals agree if a correction lies between them');
select test.sweep_at(60);
select test.incidents_are('', 'and nothing is missing');

select test.finish();
rollback;
