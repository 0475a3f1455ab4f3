-- A child sells what its parent has bought.
begin;
select no_plan();

select test.start();
select test.buy();
select linked_test.child('z', 50);
select linked_test.child('y', 50);
select linked_test.child('x', 50);
select test.order_is('state=accepted reserved_quantity=0', 'it reserves nothing', 'z');
select is((test.the_order('z')).waiting_for, 'order a to buy the shares', 'and says why');
select test.fill('f', 40);
select test.cancelled(5);
select is(test.claim(), '', 'it waits while a late fill can still come');
select test.fill('g', 30, at => 2);
select test.sweep_at(35);
select test.order_is('quantity=50 reserved_quantity=50', 'the first placed takes its quantity', 'z');
select test.order_is('quantity=20 reserved_quantity=20', 'the next what is left', 'y');
select test.order_is('state=cancelled reason=parent_unfilled', 'and the last gets none', 'x');
select is(test.claim(), 'submit submit', 'those with shares are sent');
select test.writes_nothing($$linked_test.child('y', 50)$$, 'a repeat has the quantity as placed');
select is(linked_test.story('y'), array[
    'Order placed to sell 50 XYZ with a limit of 12.00. It waits for the shares of order a.',
    'The wait is over. The order goes to the venue, to sell 20 XYZ with a limit of 12.00. 20 shares reserved.'
], 'the timeline tells it');
select test.own();
select is(linked_test.child('w', 10), 'cancelled', 'shares from elsewhere are not the parent''s');
select test.fill('f', 5, 12, 36, id => 'z');
select test.cancelled(37, 5, 'z');
select linked_test.child('v', null);
select test.order_is('quantity=45', 'a later child can have what an earlier one gave up', 'v');

select test.start();
select test.buy();
select linked_test.child('child', 100);
select test.fill('f', 60);
select test.sell(25, 12, 'other');
select test.cancelled(5, 60);
select test.order_is('quantity=35', 'it takes only free shares', 'child');

select test.start();
select test.buy();
select linked_test.child('child', null);
select earmark.report_fill(test.me(), 'a', 'f', 100, 10, test.past(1), fee_quantity => 0.25);
select test.order_is('quantity=99.75', 'with no quantity it takes all, less the fee in kind', 'child');

select test.start();
select test.go(100);
select test.buy();
select earmark.place_order(test.me(), 'stop', 'XYZ', 'sell', stop_price => 9, parent_order_id => 'a');
select linked_test.price(8, 101);
select test.fill('f', 100, at => 102);
select paper_test.drain();
select test.order_is('reserved_quantity=100 triggered_at=null', 'a price before the buy''s end is too early', 'stop');
select linked_test.price(8, 103);
select is(test.claim(), 'submit', 'a later one does');

select test.start();
select test.go(200);
select test.buy();
select earmark.place_order(test.me(), 'late', 'XYZ', 'sell', 1, 12, expires_at => test.at(201), parent_order_id => 'a');
select linked_test.child('child', 10);
select earmark.amend_order(test.me(), 'child', 'm', 500, 13);
select test.fill('f', 100, at => 202);
select test.order_is('state=cancelled reason=expired', 'one that has expired is not sent, even before a sweep', 'late');
select test.order_is('quantity=100 limit_price=13', 'an amendment counts', 'child');

select test.refuses($$linked_test.child('x', 1, parent => 'nobody')$$, 'MK002', 'the parent must exist');
select test.refuses($$linked_test.child('x', 1, parent => 'child')$$, 'MK001', 'and be a buy');
select test.refuses(
    $$earmark.place_order(test.me(), 'x', 'ABC', 'sell', 1, parent_order_id => 'a')$$, 'MK001', 'of the same symbol'
);
select test.refuses(
    $$earmark.place_order(test.me(), 'x', 'XYZ', 'buy', 1, 1, parent_order_id => 'a')$$, 'MK001', 'a child is a sale'
);

select test.start();
select test.go(300);
select is(
    array(select outcome from earmark.batch((
        select jsonb_agg(jsonb_build_object('account_id', test.me()) || c)
        from jsonb_array_elements('[
            {"call": "place_order", "order_id": "a", "symbol": "XYZ", "side": "buy", "quantity": 9, "limit_price": 10},
            {"call": "place_order", "order_id": "b", "symbol": "XYZ", "side": "sell", "limit_price": 12,
                "parent_order_id": "a"},
            {"call": "place_order", "order_id": "c", "symbol": "XYZ", "side": "sell", "stop_price": 8, "oco_with": "b"},
            {"call": "report_fill", "order_id": "a", "fill_id": "f", "quantity": 9, "price": 10,
                "executed_at": "2030-01-07T15:05:00Z"},
            {"call": "place_order", "order_id": "d", "symbol": "XYZ", "side": "sell", "quantity": 1}
        ]') as c
    ))),
    '{accepted,accepted,accepted,applied,rejected}', 'in a batch too the child has the shares before the next call'
);
select is((test.the_order('c')).waiting_for, 'a price of 8.00 or less', 'and its stop is armed');

select test.start();
select test.go(400);
select earmark.set_limit('order_value', 1500, test.me());
select test.buy();
select linked_test.child('sale', null);
select is(
    (earmark.amend_order(test.me(), 'sale', 'higher', limit_price => 13)).limit_price, 13.00,
    'a child with no quantity can be amended under a limit'
);
select test.refuses($$earmark.amend_order(test.me(), 'sale', 'more', 200)$$, 'MK007', 'but not past it');

select test.finish();
rollback;
