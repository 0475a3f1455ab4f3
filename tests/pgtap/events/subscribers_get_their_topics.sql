begin;
set local search_path = saga_test, public;
select no_plan();

select set_up();
select is(earmark.publish_event('shop.paid', 'k', '1'), 'applied', 'an event needs no subscriber');
select is_empty('select * from earmark_private.published_events', 'and then nothing is stored');
select earmark.create_channel('paid', 'subscriber', '{shop.paid}');
select earmark.create_channel('all', 'subscriber', '{shop.*,shop.paid}');
select earmark.create_channel('orders', 'subscriber', '{order.accepted,order.fill,order.filled}');
select earmark.publish_event('shop.paid', 'k', '2');
select earmark.publish_event('shop.sent', 'k', '3');
select earmark.open_account('a', 100);
select earmark.place_order('a', 'o', 'X', 'buy', 1, 10);
select earmark.report_fill('a', 'o', 'f', 1, 10, earmark.clock());
select is(drain('paid'), 'shop.paid', 'only what was published after its creation');
select is(drain('all'), 'shop.paid shop.sent', 'a star stands for any ending');
select is(drain('orders'), 'order.accepted order.fill order.filled', 'the engine publishes too');
select throws_ok(format('select earmark.publish_event(%L, ''k'', ''4'')', topic), 'MK001', null, 'not ' || topic)
from unnest(array['order.filled', 'saga.mine', 'incident.opened', 'alert.opened', '']) as topic;

select finish();
rollback;
