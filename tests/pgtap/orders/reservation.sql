-- What an order holds follows from the facts.
begin;
select no_plan();

select test.start();
select test.buy();
select test.fill('cheap', 50, 6);
select test.order_is('reserved=700 spent=300 released=0', 'a live order holds its budget less what it spent');
select test.fill('fee', 25, 10, fee => 300);
select test.order_is('reserved=250 spent=850', 'and at least the share of what is unfilled');
select test.account_is('available=900', 'the rest of a fee comes from what is available');
select test.cancelled(5, 85);
select test.order_is(
    'reserved=100 release_due_at=null', 'with a total, it holds the share of the missing fills'
);
select test.fill('late', 4, 9);
select test.order_is('reserved=60', 'less as they arrive');
select test.fill('last', 6, 9);
select test.order_is('state=cancelled reserved=0 waiting_for=null', 'none missing, nothing to wait for');
select test.account_is('available=1060 spent=940', 'no sweep was needed');

select test.start(0);
select test.own(100);
select test.sell(80);
select test.fill('f1', 30, 11, fee => 2);
select test.order_is('spent=-328 reserved=0', 'a sale''s spent is negative, and net of its fee');
select test.account_is('available=328 spent=-328 funded=0', 'its proceeds are available at once');
select test.position_is('quantity=70 reserved_quantity=50', 'it holds its unfilled shares');
select test.cancelled(5);
select test.position_is('reserved_quantity=50', 'through the window');
select test.sweep_at(35);
select test.position_is('quantity=70 reserved_quantity=0', 'and then no more');
select test.cancelled(5, 40);
select test.position_is('reserved_quantity=10', 'but for those that a total shows to be sold');

select test.start();
select test.buy();
select test.go(100);
select test.cancelled(5);
select test.order_is('reserved=1000', 'only the sweep finds that the window has passed');
select test.sweep_at(100);
select test.order_is('reserved=0 released=1000', 'and it counts from the effective time');

select test.start();
select earmark.configure('late_fill_window', '2 minutes');
select test.buy();
select test.cancelled(5);
select test.sweep_at(124);
select test.order_is('reserved=1000', 'the window is a setting');
select test.sweep_at(125);
select test.order_is('reserved=0', 'and ends on time');

select test.finish();
rollback;
