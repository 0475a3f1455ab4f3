-- A limit sale and a stop on the same shares. Each story begins later than the prices of the one before.
begin;
select no_plan();

create function pg_temp.pair(at numeric) returns void language sql as $$
    select test.start(), test.go(at), test.own(), test.sell(100, 60), test.accepted();
    select linked_test.stop('stop', 45, 100, oco_with => 'a');
$$;

select pg_temp.pair(0);
select test.order_is('state=accepted quantity=100 reserved_quantity=0', 'both rest', 'stop');
select test.refuses($$linked_test.stop('x', 44, oco_with => 'a')$$, 'MK007', 'a limit sale has one stop');
select test.refuses($$linked_test.stop('x', 44, oco_with => 'stop')$$, 'MK007', 'and a stop has none');
select test.refuses($$linked_test.stop('x', 44, oco_with => 'nobody')$$, 'MK002', 'the sale must exist');
select test.refuses($$linked_test.stop('x', null, oco_with => 'a')$$, 'MK001', 'only a stop can name it');
select test.refuses($$earmark.amend_order(test.me(), 'stop', 'm', 50)$$, 'MK007', 'its quantity is not its own');
select test.fill('f', 10, 60);
select test.order_is('quantity=90', 'it follows what is unsold', 'stop');
select test.writes_nothing($$linked_test.stop('stop', 45, 100, oco_with => 'a')$$, 'a repeat is still one');
select linked_test.price(44, 10);
select test.order_is('state=cancel_requested reason=oco', 'the trigger asks for the sale''s cancel');
select is(test.claim(), 'cancel', 'and sends nothing else');
select test.cancelled(11, 30);
select test.order_is('reserved_quantity=20', 'the sale holds what the venue has sold and not reported');
select test.order_is('reserved_quantity=70', 'and the stop the rest', 'stop');
select is((earmark.place_order(test.me(), 'x', 'XYZ', 'sell', 1)).state, 'rejected', 'so no share is free');
select is(test.claim(), '', 'it waits for the missing fill');
select test.fill('g', 20, 60, 9);
select test.row_is((test.message('submit', 'stop')).payload, 'quantity=70', 'and then goes out for the rest');

select pg_temp.pair(100);
select linked_test.price(44, 101);
select test.cancelled(102);
select test.fill('late', 25, 60, 101);
select test.sweep_at(131);
select is(test.claim(), '', 'with no total it waits out the window for late fills');
select test.sweep_at(132);
select test.row_is((test.message('submit', 'stop')).payload, 'quantity=75', 'and counts them');

select pg_temp.pair(150);
select test.cancel();
select linked_test.price(44, 151);
select
    is(
        array_agg(summary),
        array['The cancel is needed anyway, as its stop was triggered. 100 shares still reserved.'],
        'a trigger adds its reason to a cancel that is under way'
    )
from earmark.timeline
where account_id = test.me() and event = 'cancel_needed';

select pg_temp.pair(200);
select linked_test.price(44, 201);
select test.cancelled(202);
select test.fill('odd', 25, 60, 203);
select test.sweep_at(240);
select is(test.claim(), '', 'a fill that is held may have sold shares, so it waits for the operator');
select test.resolve('contradiction', 'book');
select test.row_is((test.message('submit', 'stop')).payload, 'quantity=75', 'whose word counts');

select pg_temp.pair(300);
select test.cancel();
select linked_test.price(44, 301);
select earmark.report_cancel_rejected(test.me(), 'a', 1);
select test.sweep_at(303);
select test.order_is('state=cancel_requested reason=oco', 'a refused cancel is asked for again, whoever asked first');
select test.fill('f', 100, 60, 304);
select test.order_is('state=cancelled reason=oco', 'if the sale wins the race, the stop is cancelled', 'stop');
select test.outbox_is('', 'unsent');

select pg_temp.pair(350);
select earmark.set_price('XYZ', 44, test.past(351));
select test.cancelled(352, 0);
select is(test.claim(), 'submit', 'a price that came before the sale ended counts, though no sweep has seen it');

select pg_temp.pair(400);
select test.fill('f', 100, 60, 401);
select test.correct('f', 'bust', 0, at => 402);
select linked_test.price(44, 403);
select test.order_is('state=cancelled reason=oco triggered_at=null', 'the sale''s end ends it for good', 'stop');
select test.refuses($$linked_test.stop('x', 45, 99, oco_with => 'a')$$, 'MK001', 'a stop is never for less');
select is(linked_test.stop('again', 43, oco_with => 'a'), 'accepted', 'another can take its place');
select test.cancel('again');
select test.order_is('state=working', 'the stop''s cancel leaves the sale');

select test.start();
select test.go(500);
select test.buy();
select linked_test.child('sale', 100);
select linked_test.stop('stop', 9, oco_with => 'sale');
select test.order_is('parent_order_id=a', 'in a bracket the stop has the sale''s parent', 'stop');
select test.fill('f', 60, at => 501);
select test.cancelled(502, 60);
select linked_test.price(9, 503);
select test.order_is('state=cancelled reason=oco', 'a sale that never left is cancelled at once', 'sale');
select is(linked_test.story('stop'), array[
    'Order placed to sell 100 XYZ at market, on a price of 9.00 or less. It then takes the place of order sale.',
    'Its buy has ended, and the order is now to sell 60 XYZ at market, on a price of 9.00 or less.',
    'A price of 9.00 reached the stop at 9.00. Order sale is cancelled first.',
    'The wait is over. The order goes to the venue, to sell 60 XYZ at market. 60 shares reserved.'
], 'the timeline tells it');

select test.start();
select test.go(600);
select test.buy();
select linked_test.child('sale', 100);
select linked_test.stop('stop', 9, oco_with => 'sale');
select earmark.report_rejected(test.me(), 'a');
select test.order_is('state=cancelled reason=oco', 'a bracket whose buy fails ends whole', 'stop');

select test.finish();
rollback;
