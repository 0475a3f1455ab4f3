-- Nothing is instant where a close that is not loaded yet may come before it. Second 0 is Monday at 15:00.
begin;
select no_plan();

create function pg_temp.close(price numeric, day integer default 0) returns void language sql as $$
    select earmark.set_price('XYZ', price, test.at((6 + 24 * day) * 3600), 'end_of_day');
    select paper_test.drain();
$$;

select test.start();
select earmark.set_sessions('X', '[
    {"day": "2030-01-07", "opens_at": "2030-01-07T14:30Z", "closes_at": "2030-01-07T21:00Z"},
    {"day": "2030-01-08", "opens_at": "2030-01-08T14:30Z", "closes_at": "2030-01-08T21:00Z"},
    {"day": "2030-01-09", "opens_at": "2030-01-09T14:30Z", "closes_at": "2030-01-09T21:00Z"}
]');
select earmark.create_paper_venue('class', 'next_price');
select earmark.open_account('bea', 10000, 'class');
select set_config('test.account', 'bea', true);
select test.own(500);
select is((earmark.place_order('bea', 'x', 'XYZ', 'sell', 1)).reason, 'no_session', 'a symbol needs a calendar');
select earmark.set_instrument('XYZ', 'X');

select earmark.place_order('bea', 'a', 'XYZ', 'sell', 100);
select linked_test.stop('hit', 9, 100);
select linked_test.stop('missed', 7, 100);
select linked_test.stop('moved', 9, 100);
select earmark.place_order('bea', 'sale', 'XYZ', 'sell', 100, 12);
select linked_test.stop('oco', 9, oco_with => 'sale');
select earmark.place_order('bea', 'buy', 'XYZ', 'buy', 10, 8);
select linked_test.child('child', null, 9, 'buy');
select is((test.the_order()).waiting_for, 'the next price', 'an order says what it waits for');

select test.go(7 * 3600);
select is(test.cancel(), 'cancel_requested', 'an unclaimed order is not cancelled at once');
select is(test.cancel('hit'), 'cancel_requested', 'nor one that is held back');
select test.cancel('missed');
select test.cancel('sale');
select earmark.amend_order('bea', 'moved', 'm', stop_price => 5);
select paper_test.drain();
select test.go(20 * 3600);
select paper_test.drain();
select is((test.the_order()).waiting_for, 'the close, which comes before the cancel', 'the cancel stays unanswered');
select test.order_is('stop_price=9 pending_amend_id=m', 'and so does an amendment', 'moved');
select test.incidents_are('', 'with no incident');

select test.go(31 * 3600);
select pg_temp.close(8);
select test.order_is('state=filled average_price=8', 'the cancel loses to the close, and there was no deadline');
select test.order_is('state=filled average_price=8', 'a stop fills at the price that triggers it', 'hit');
select test.order_is('state=filled stop_price=9 pending_amend_id=null', 'an amendment loses to the trigger', 'moved');
select
    is(
        array_agg(summary),
        array['The amendment came too late, and is dropped. 100 shares still reserved.'],
        'and the timeline says so'
    )
from earmark.timeline
where account_id = test.me() and event = 'amend_dropped';
select test.order_is('state=cancelled filled_quantity=0', 'a stop that the close missed is cancelled', 'missed');
select test.order_is('state=cancelled reason=oco', 'the trigger cancelled the sale before the player did', 'sale');
select test.order_is('state=filled average_price=8', 'so its stop sells', 'oco');
select pg_temp.close(9.5, 1);
select test.order_is('state=filled average_price=9.5', 'a child counts from its parent''s end, however late', 'child');
select test.outbox_is('', 'no message is left');

select test.finish();
rollback;
