-- A late-fill window starts at the earlier of the venue's time and the report's arrival.
begin;
select no_plan();

select test.start();
select test.buy();
select test.go(5);
select earmark.report_cancelled(test.me(), 'a', test.at(72000));
select is((test.the_order()).release_due_at, test.at(35), 'a cancel dated 20 hours ahead waits from its arrival');
select is((earmark.sweep(account_id => test.me())).next_due_at, test.at(35), 'which the sweep knows');
select test.go(20);
select earmark.report_cancelled(test.me(), 'a', test.at(60000));
select is((test.the_order()).release_due_at, test.at(35), 'a repeat does not start the wait again');
select test.sweep_at(34.9);
select test.order_is('reserved=1000', 'the window is not cut short');
select test.sweep_at(35);
select test.order_is('reserved=0', 'and the cash is released 30 seconds after the arrival');
select is(test.fill('late', 10, at => 40), 'applied', 'the venue''s time still decides which fills are booked');

select test.start();
select test.buy();
select test.go(20);
select earmark.report_cancelled(test.me(), 'a', test.at(72000));
select test.cancelled(5);
select is((test.the_order()).release_due_at, test.at(35), 'a time before the arrival counts');

select test.start();
select test.buy();
select test.go(5);
select earmark.report_status(test.me(), 'a', 40, test.at(72000));
select test.sweep_at(34.9);
select test.incidents_are('', 'a status dated ahead waits for its fills');
select test.sweep_at(35);
select test.incidents_are('missing_fills', 'from its arrival');

select test.start();
select test.buy();
select test.go(5);
select earmark.report_cancelled(test.me(), 'a', test.at(72000), 40);
select test.sweep_at(35);
select test.incidents_are('missing_fills', 'and so does the total of a cancel');

select test.start();
select earmark.report_cancelled(test.me(), 'a', test.at(72000));
select test.go(10);
select earmark.adopt_order(test.me(), 'a', 'XYZ', 'buy', 100, 10);
select is((test.the_order()).release_due_at, test.at(30), 'a report that was held counts from its arrival too');

select test.finish();
rollback;
