-- What an instrument and its calendar mean for an order at a broker. Second 0 is Monday at 15:00.
begin;
select no_plan();

create function pg_temp.reason(side text, quantity numeric, limit_price numeric, stop_price numeric default null)
returns text language sql as $$
    select coalesce(reason, state) from earmark.place_order(
        test.me(), gen_random_uuid()::text, 'XYZ', side, quantity, limit_price, stop_price => stop_price
    );
$$;

select test.start();
select earmark.set_sessions('X', '[
    {"day": "2030-01-07", "opens_at": "2030-01-07T14:30Z", "closes_at": "2030-01-07T21:00Z"},
    {"day": "2030-01-08", "opens_at": "2030-01-08T14:30Z", "closes_at": "2030-01-08T21:00Z"},
    {"day": "2030-01-09", "opens_at": "2030-01-09T14:30Z", "closes_at": "2030-01-09T21:00Z"}
]');
select earmark.set_instrument('XYZ', 'X', 'USD', 0.05, 10);
select test.own(25);
select is(pg_temp.reason('buy', 10, 10.05), 'accepted', 'an account with no currency may trade any');
select is(pg_temp.reason('buy', 10, 10.01), 'off_tick', 'a limit must be on a tick');
select is(pg_temp.reason('buy', 10, null, 10.01), 'off_tick', 'and a stop');
select is(pg_temp.reason('buy', 15, 10), 'off_lot', 'a quantity is whole lots');
select is(pg_temp.reason('sell', 15, 10), 'off_lot', 'of a sale too');
select test.sell(10);
select test.refuses($$test.amend('m', 15)$$, 'MK007', 'and of an amendment');
select test.refuses($$test.amend('m', null, 10.01)$$, 'MK007', 'whose limit is on a tick');
select is(pg_temp.reason('sell', 15, 10), 'accepted', 'but all free shares can always be sold');

select test.start();
select test.buy();
select linked_test.child('sale', 100);
select test.fill('f', 33);
select test.cancelled(5, 33);
select is(linked_test.stop('stop', 9, 33, oco_with => 'sale'), 'accepted', 'and a quantity that Earmark set');

select earmark.open_account('europe', 1000, 'broker', 'EUR');
select is((earmark.place_order('europe', 'a', 'XYZ', 'buy', 10, 10)).reason, 'wrong_currency', 'currencies must agree');

select test.start();
select test.own();
select test.go(6 * 3600 - 300);
select test.sell(10, null);
select test.accepted();
select test.sweep_at(23.5 * 3600 - 1);
select is((test.the_order()).waiting_for, 'the market to open', 'at night an order says what it waits for');
select test.sweep_at(23.5 * 3600 + 599);
select test.order_is('state=working', 'a market order''s deadline counts only time in session');
select test.sweep_at(23.5 * 3600 + 600);
select test.order_is('state=cancel_requested reason=deadline', '5 minutes before the bell, and 10 the next day');

select test.start();
select test.own();
select test.go(6 * 3600);
select earmark.place_order(test.me(), 'a', 'XYZ', 'sell', 10, null, 'day');
select test.accepted();
select test.amended('limit', null, 12, 6 * 3600);
select earmark.place_order(test.me(), 'stop', 'XYZ', 'sell', 10, null, 'day', stop_price => 9);
select test.sweep_at(30 * 3600 - 1);
select test.order_is('state=accepted', 'an order that is placed at the bell belongs to the next session', 'stop');
select test.sweep_at(30 * 3600);
select test.order_is('state=cancelled reason=expired', 'a day order that is held back ends at that close', 'stop');
select test.sweep_at(47.5 * 3600 - 1);
select test.order_is('state=working', 'one that the venue has is left to the venue');
select test.sweep_at(47.5 * 3600);
select test.order_is('state=cancel_requested reason=expired', 'until the following session opens');

select test.go(54 * 3600);
select is(pg_temp.reason('buy', 10, 10), 'no_session', 'past the calendar''s end nothing is placed');

select test.finish();
rollback;
