-- The sweep cancels the live orders under a halt, and does so again whenever one is live again.
begin;
select no_plan();

select test.start(10000);
select test.buy();
select test.accepted();
select test.buy(5, 10, 'filled');
select test.fill('f', 5, id => 'filled');
select earmark.place_order(test.me(), 'unsent', 'XYZ', 'buy', 1, 1);
select earmark.place_order(test.me(), 'other', 'ABC', 'buy', 1, 1);
select earmark.pause_channel('broker');

select is(live_orders, 2::bigint, 'it counts the live orders') from earmark.halt('h', 'Stop.', symbol => 'XYZ');
select earmark.sweep();
select test.order_is('state=cancelled reason=halted reserved=0', 'one never left', 'unsent');
select test.order_is('state=cancel_requested reason=halted', 'the venue is asked for the other');
select test.order_is('state=accepted', 'another symbol is left alone', 'other');
select is(test.claim(), 'cancel', 'the cancel passes the paused channel, and nothing else does');

select earmark.report_cancel_rejected(test.me(), 'a', 1);
select earmark.sweep();
select is((test.message('cancel')).payload -> 'request', '2', 'after a refusal it is asked for again');
select earmark.report_cancel_rejected(test.me(), 'a', 2);
select earmark.sweep();
select earmark.report_cancel_rejected(test.me(), 'a', 3);
select earmark.sweep();
select test.order_is('state=working', 'after the third there is a pause');
select test.sweep_at(5);
select test.order_is('state=cancel_requested', 'but no end to it');
select test.cancelled(5, 0);
select is(live_orders, 0::bigint, 'none is live') from earmark.halts;

select test.correct('f', 'bust', 0, at => 6, id => 'filled');
select earmark.sweep();
select test.order_is('state=cancel_requested', 'an order that a bust revives is cancelled', 'filled');
select earmark.report_cancel_rejected(test.me(), 'filled', 1);
select earmark.lift_halt('h', 'Over.');
select earmark.sweep();
select test.order_is('state=working', 'but not once the halt is lifted', 'filled');
select is((earmark.sweep()).done, 0, 'and no work is left');

select earmark.halt('mine', 'Stop.', test.me());
select earmark.sweep(account_id => test.me());
select test.order_is('state=cancelled', 'a sweep of one account brings it up to a halt', 'other');

select earmark.open_account('p' || n, 1000, 'broker') from generate_series(1, 3) as n;
select count(*) from earmark.batch((
    select
        jsonb_agg(jsonb_build_object(
            'call', 'place_order', 'account_id', 'p' || 1 + n % 3, 'order_id', 'o' || n, 'symbol', 'ABC',
            'side', 'buy', 'quantity', 1, 'limit_price', 1
        ))
    from generate_series(1, 1560) as n
));
select earmark.halt('all', 'Stop.');
select is((earmark.sweep(100)).done, 100, 'a pass is bounded');
select earmark.sweep(10000);
select is(count(*), 0::bigint, 'and the next goes on where it ended') from earmark.orders
where live and account_id like 'p_';

select test.finish();
rollback;
