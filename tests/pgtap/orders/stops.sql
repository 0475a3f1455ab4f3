-- Earmark holds a stop back until a price reaches it. Each story begins later than the prices of the one before.
begin;
select no_plan();

select test.start();
select test.own();
select earmark.set_price('XYZ', 8);
select linked_test.stop('a', 9, 100);
select paper_test.drain();
select test.order_is('state=accepted reserved_quantity=100 triggered_at=null', 'a price from before it does not count');
select is((test.the_order()).waiting_for, 'a price of 9.00 or less', 'it says what it waits for');
select test.outbox_is('', 'and sends nothing');
select linked_test.price(9.01, 2000);
select test.order_is('state=accepted version=1', 'it has no deadline, and a price above the stop leaves it');
select earmark.set_price('XYZ', 9, test.past(2001));
select linked_test.price(11, 2002);
select is((test.the_order()).triggered_at, test.at(2001), 'a price at the stop triggers it, though it was replaced');
select is(test.claim(), 'submit', 'it is sent as a plain order');
select test.row_is((test.message('submit')).payload, 'quantity=100 stop_price=(absent)', 'with no stop in it');
select test.refuses($$earmark.amend_order(test.me(), 'a', 'm', stop_price => 8)$$, 'MK007', 'for good');
select test.accepted();
select test.sweep_at(2901);
select test.order_is('state=working', 'its deadline starts when it is sent');
select test.sweep_at(2902);
select test.order_is('state=cancel_requested reason=deadline', 'and is then a market order''s');
select is((linked_test.story('a'))[1:2], array[
    'Order placed to sell 100 XYZ at market, on a price of 9.00 or less. 100 shares reserved.',
    'A price of 9.00 reached the stop at 9.00. The order goes to the venue. 100 shares still reserved.'
], 'the timeline tells it');

select test.start();
select test.go(4000);
select linked_test.stop('a', 12, 100, 'buy');
select test.order_is('price_cap=12.6 reserved=1260', 'a stop buy needs no fresh price: its cap comes from its stop');
select earmark.amend_order(test.me(), 'a', 'm1', 50, stop_price => 20);
select test.order_is('quantity=50 stop_price=20 reserved=1050 pending_amend_id=null', 'it is amended at once');
select test.refuses($$test.amend('m2', 100)$$, 'MK005', 'if that can be paid');
select test.writes_nothing($$linked_test.stop('a', 12, 100, 'buy')$$, 'a repeat has the terms as placed');
select test.refuses($$linked_test.stop('a', 20, 50, 'buy')$$, 'MK003', 'and not those of now');
select test.refuses($$earmark.amend_order(test.me(), 'a', 'm1', 50, stop_price => 21)$$, 'MK003', 'an amend_id too');
select earmark.set_price('XYZ', 19, test.past(4001));
select earmark.amend_order(test.me(), 'a', 'a1', limit_price => 18.5, stop_price => 18);
select paper_test.drain();
select test.order_is('triggered_at=null reserved=925', 'a price from before the amendment does not count');
select linked_test.price(18, 4002);
select test.row_is((test.message('submit')).payload, 'quantity=50 limit_price=18.5', 'it goes out on the last terms');
select test.accepted();
select test.amend('m3', 60);
select is(
    (test.message('amend')).payload ->> 'previous_ref',
    (
        select ref from earmark.order_refs
        where account_id = test.me() and kind = 'submit'
    ),
    'and the venue is never told of a ref that it did not see'
);

select test.start();
select test.go(5000);
select test.own();
select linked_test.stop('a', 9, 60);
select is(linked_test.stop('b', 9, 60), 'rejected', 'two stops cannot share shares');
select is(test.cancel(), 'cancelled', 'a stop is cancelled at once');
select linked_test.price(1, 5001);
select test.order_is('state=cancelled triggered_at=null reserved_quantity=0', 'and no price revives it');

select test.start();
select test.go(5500);
select test.own();
select linked_test.stop('a', 9, 100);
select earmark.set_price('XYZ', 9, test.past(5501));
select earmark.set_price('XYZ', 11, test.past(5502));
select test.amend('m', 50);
select is((test.the_order()).triggered_at, test.at(5501), 'an amendment erases no trigger that no sweep has seen');

select test.start();
select test.go(6000);
select test.own();
select earmark.place_order(test.me(), 'a', 'XYZ', 'sell', 10, stop_price => 9, expires_at => test.at(6010));
select earmark.place_order(test.me(), 'day', 'XYZ', 'sell', 10, stop_price => 0.5, time_in_force => 'day');
select earmark.set_price('XYZ', 8, test.past(6009));
select test.go(6010);
select paper_test.drain();
select test.order_is('state=cancelled reason=expired', 'one that has expired is not sent');
select test.sweep_at(9 * 3600 - 1);
select test.order_is('state=accepted', 'with no calendar its day lasts until midnight in UTC', 'day');
select test.sweep_at(9 * 3600);
select test.order_is('state=cancelled reason=expired', 'and no longer', 'day');

select test.start();
select test.go(40000);
select test.own();
select linked_test.stop('a', 9, 100);
select earmark.report_cancel_rejected(test.me(), 'a', 1);
select is((test.the_order()).waiting_for, 'a price of 9.00 or less', 'a report that makes no sense leaves it armed');
select test.resolve('contradiction', 'dismiss');
select test.fill('f', 40, 9, 40001);
select linked_test.price(8, 40002);
select test.order_is('state=partially_filled reserved_quantity=60', 'a fill shows that the venue has it');
select test.outbox_is('', 'so it is not sent again');

select test.start();
select test.go(50000);
select test.own();
select is(
    array(select outcome from earmark.batch((
        select
            jsonb_agg(
                jsonb_build_object('account_id', test.me(), 'call', 'place_order', 'symbol', 'XYZ', 'side', 'sell') || c
            )
        from jsonb_array_elements('[
            {"order_id": "a", "quantity": 60, "stop_price": 9}, {"order_id": "b", "quantity": 40, "stop_price": 7},
            {"order_id": "a", "quantity": 60, "stop_price": 9}, {"order_id": "b", "quantity": 40, "stop_price": 6}
        ]') as c
    ))),
    '{accepted,accepted,accepted,error}', 'a batch takes stops, and knows their repeats'
);
select linked_test.price(8, 50001);
select test.outbox_is('submit', 'and a price finds those that it reaches');

select test.finish();
rollback;
