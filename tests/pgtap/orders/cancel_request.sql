-- A cancel request releases nothing, unless the order never left the database.
begin;
select no_plan();

select test.start();
select earmark.place_order(test.me(), 'a', 'XYZ', 'buy', 100, 10);
select is(test.cancel(), 'cancelled', 'an order that nobody claimed is cancelled at once');
select test.account_is('available=2000 reserved=0', 'with nothing to wait for');
select test.outbox_is('', 'and is never sent');
select is(test.fill('f', 10, at => 1), 'held', 'its total is 0');

select test.start();
select earmark.place_order(test.me(), 'a', 'XYZ', 'buy', 100, 10);
select test.accepted();
select is(test.cancel(), 'cancel_requested', 'an order that was reported on has left, claimed or not');

select test.start();
select test.buy();
select earmark.fail_message((test.message('submit')).message_id, 'timeout');
select test.go(60);
select is(test.cancel(), 'cancel_requested', 'so may one whose claim failed or ran out');
select test.writes_nothing('test.cancel()', 'asking again changes nothing');
select test.sweep_at(200);
select test.account_is('reserved=1000', 'no time turns a request into a cancel');
select test.fill('f', 100);
select test.writes_nothing('test.cancel()', 'a cancel that comes too late changes nothing');
select is(test.cancel(), 'filled', 'and is a result');
select test.buy(1000, 10, 'refused');
select is(test.cancel('refused'), 'rejected', 'as on a rejected order');

select test.finish();
rollback;
