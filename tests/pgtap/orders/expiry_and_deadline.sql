-- The sweep asks for a cancel at expires_at, and on a market order that stays open.
begin;
select no_plan();

select test.start();
select earmark.place_order(test.me(), 'a', 'XYZ', 'buy', 100, 10, expires_at => test.at(60));
select test.accepted();
select test.sweep_at(59.999);
select test.order_is('state=working', 'not before its time');
select test.sweep_at(60);
select test.order_is('state=cancel_requested reason=expired reserved=1000', 'it asks, and releases nothing');
select earmark.report_cancel_rejected(test.me(), 'a', 1);
select test.sweep_at(60);
select test.order_is('state=working', 'after a refusal it does not ask at once');
select test.sweep_at(62);
select test.row_is((test.message('cancel')).payload, 'request=2', 'but after a backoff');
select earmark.report_cancel_rejected(test.me(), 'a', 2);
select test.sweep_at(66);
select earmark.report_cancel_rejected(test.me(), 'a', 3);
select test.sweep_at(67.9);
select test.order_is('state=working', 'which grows');
select test.sweep_at(74);
select test.cancelled(75, 0);
select test.order_is('state=cancelled reason=expired reserved=0', 'the reason stays');

select test.start();
select earmark.set_price('XYZ', 10);
select test.buy(10, null);
select test.fill('f', 4);
select test.buy(10, 10, 'limit');
select test.accepted(id => 'limit');
select test.buy(10, null, 'done');
select test.fill('f', 10, id => 'done');
select test.sweep_at(899);
select test.order_is('state=partially_filled', 'a market order has 15 minutes');
select test.sweep_at(901);
select test.order_is('state=cancel_requested reason=deadline', 'and no more');
select test.order_is('state=working', 'a limit order has no deadline', 'limit');
select test.order_is('state=filled version=2', 'a finished one is left alone', 'done');

select test.start();
select earmark.configure('market_order_deadline', '1 minute');
select test.own();
select test.sell(10, null);
select test.accepted();
select earmark.place_order(test.me(), 'unsent', 'XYZ', 'buy', 1, 10, 'day', test.at(30));
select test.sweep_at(60);
select test.order_is(
    'state=cancel_requested reason=deadline', 'the deadline is a setting, and is for sales too'
);
select test.order_is(
    'state=cancelled reason=expired reserved=0', 'an order that never left expires at once', 'unsent'
);

select test.start();
select earmark.place_order(test.me(), 'a', 'XYZ', 'buy', 100, 10, expires_at => test.at(200));
select test.accepted();
select test.cancel();
select earmark.report_cancel_rejected(test.me(), 'a', 1);
select test.sweep_at(199);
select test.order_is('state=working', 'the refusal of a client''s cancel brings no expiry forward');
select test.sweep_at(200);
select test.order_is('state=cancel_requested reason=expired', 'nor puts it off');

select test.finish();
rollback;
