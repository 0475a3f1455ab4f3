-- A change is conditional on the version that the caller read, and a repeat is recognised first.
begin;
select no_plan();

select test.start();
select test.buy();
select test.accepted();
select test.refuses($$earmark.cancel_order('ann', 'a', 1)$$, 'MK004', 'a cancel of an older version');
select test.refuses($$earmark.cancel_order('ann', 'a', 3)$$, 'MK004', 'or of a later one');
select test.refuses(
    $$earmark.amend_order('ann', 'a', 'm', 50, expected_version => 1)$$, 'MK004', 'an amendment likewise'
);
select is(
    (earmark.amend_order('ann', 'a', 'm', 50, expected_version => 2)).version, 3, 'the right one is raised'
);
select test.writes_nothing(
    $$earmark.amend_order('ann', 'a', 'm', 50, expected_version => 2)$$, 'its repeat is not stale'
);
select is((earmark.cancel_order('ann', 'a', 3)).version, 4, 'a cancel raises it too');
select test.writes_nothing($$earmark.cancel_order('ann', 'a', 3)$$, 'its repeat is not stale');
select test.cancelled(5, 0);
select test.writes_nothing($$earmark.cancel_order('ann', 'a', 3)$$, 'even after the venue has answered');
select test.writes_nothing(
    $$earmark.amend_order('ann', 'a', 'm', 50, expected_version => 2)$$, 'nor in the wrong state'
);

select test.start();
select earmark.place_order(test.me(), 'a', 'XYZ', 'buy', 100, 10);
select earmark.cancel_order(test.me(), 'a', 1);
select test.writes_nothing(
    $$earmark.cancel_order(test.me(), 'a', 1)$$, 'nor the repeat of a cancel that was granted at once'
);

select test.start();
select test.buy();
select test.status(0, 1);
select is(test.status(0, 2), 'applied', 'a status that tells nothing new');
select test.order_is('version=2', 'makes nobody''s version stale');

select test.finish();
rollback;
