-- A fill that was executed before a cancel took effect is booked, however late and however often it comes.
begin;
select no_plan();

select test.start(100000);
select earmark.set_price('XYZ', 100);
select test.buy(100, null);
select test.account_is('available=89500 reserved=10500', 'a market buy reserves 5% above the price');
select test.fill('f1', 40, 100);
select is(test.cancel(), 'cancel_requested', 'a request is not a cancel');
select test.account_is('available=89500 reserved=6500 spent=4000', 'and releases nothing');
select test.go(8);
select is(test.cancelled(5), 'applied', 'the venue confirms, with no total');
select test.order_is('state=cancelled reserved=6500', 'the order holds on for late fills');
select is((test.the_order()).release_due_at, test.at(35), 'until 30 seconds after the effective time');
select isnt((test.the_order()).waiting_for, null, 'and says why');
select is(test.fill('f2', 25, 100, 4), 'applied', 'the late fill is booked');
select is(test.fill('f2', 25, 100, 4), 'duplicate', 'once');
select test.sweep_at(34.999);
select test.account_is('available=89500 reserved=4000', 'nothing is released early');
select test.sweep_at(35);
select test.order_is(
    'state=cancelled filled_quantity=65 cancelled_quantity=35 open_quantity=0', 'the cancel took the rest'
);
select test.order_is(
    'reserved=0 spent=6500 released=4000 release_due_at=null waiting_for=null', 'the order is done'
);
select test.account_is('available=93500 reserved=0 spent=6500', 'the rest is available');
select test.position_is('quantity=65 average_cost=100', 'the shares are there');
select test.incidents_are('', 'nobody is needed');
select results_eq(
    $$
        select version, venue_time, received_at from earmark.timeline where event like '%fill%' order by
        version
    $$,
    $$values (2, test.at(1), test.at(1)), (5, test.at(4), test.at(8))$$,
    'the timeline has each fill once, with both of its times'
);
select results_eq(
    $$select version from earmark.timeline where summary <> '' order by version$$,
    $$select generate_series(1, (test.the_order()).version)$$,
    'and a sentence for each version'
);

select test.finish();
rollback;
