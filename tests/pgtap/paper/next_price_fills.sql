begin;
select plan(23);

select market.start();
select market.place('buy', 100);
select market.sweep_at('03-04 15:59');
select is(market.outcome(), 'working', 'a market order neither takes yesterday''s close nor meets a deadline');
select market.go('03-04 18:00');
select market.close('03-04', 52);
select market.sweep();
select is(market.outcome(), 'filled 100 at 52 on 03-04 16:00', 'it fills at today''s, as of the bell');
select test.account_is('available=4800 reserved=0', 'and pays that');

select market.start(local_time => '03-04 16:00');
select market.place('buy');
select market.close('03-04', 49);
select market.sweep();
select is(market.outcome(), 'working', 'an order that is placed at the bell does not get that close');
select market.live('03-04 19:00', 48);
select market.live('03-05 09:29', 47);
select market.live('03-05 09:30', 51);
select market.live('03-05 09:31', 46);
select earmark_paper.step(test.me());
select is(market.outcome(), 'filled 10 at 51 on 03-05 09:30', 'the first price in a session counts, though replaced');

select market.start();
select market.place('buy', limit_price => 48);
select market.place('buy', id => 'capped');
select market.place('buy', limit_price => 48, time_in_force => 'ioc', id => 'ioc');
select market.place('sell', limit_price => 52, time_in_force => 'fok', id => 'fok');
select market.place('buy', limit_price => 48, time_in_force => 'day', id => 'day');
select market.place('sell', limit_price => 53, time_in_force => 'day', id => 'day hit');
select market.go('03-07 20:00');
select market.close('03-07', 40);
select market.close('03-06', 47);
select market.close('03-05', 49);
select market.close('03-04', 53);
select market.sweep();
select is(market.outcome(), 'filled 10 at 47 on 03-06 16:00', 'a limit takes the first close that meets it');
select is(market.outcome('capped'), 'cancelled above_cap', 'a market buy above its cap is cancelled');
select is(market.outcome('ioc'), 'cancelled not_filled_at_once', 'ioc tries one price');
select is(market.outcome('fok'), 'filled 10 at 53 on 03-04 16:00', 'as does fok');
select is(market.outcome('day'), 'cancelled expired', 'a day order ends at its close');
select is(market.outcome('day hit'), 'filled 10 at 53 on 03-04 16:00', 'after trying it there');

select market.start();
select market.place('buy', limit_price => 48);
select market.go('03-05 20:00');
select market.close('03-05', 45);
select market.sweep();
select is(market.outcome(), 'working', 'a later close waits behind one that is missing');
select market.close('03-04', 47);
select market.sweep();
select is(market.outcome(), 'filled 10 at 47 on 03-04 16:00', 'which goes first when it comes');

select market.start();
select market.place('buy');
select market.sweep_at('03-09 17:00');
select market.close('03-04', 49);
select market.sweep();
select is(market.outcome(), 'working', 'a close that the venue has stopped waiting for is passed for good');
select market.close('03-05', 51);
select market.sweep();
select is(market.outcome(), 'filled 10 at 51 on 03-05 16:00', 'and the next one counts');

select market.start();
select market.place('buy', limit_price => 48);
select market.sweep_at('03-04 17:00');
select market.close('03-04', 49);
select market.sweep();
select market.close('03-04', 47);
select market.live('03-05 10:00', 49);
select market.live('03-05 10:00', 47);
select market.live('03-05 16:00', 49);
select market.close('03-05', 47);
select market.sweep();
select is(market.outcome(), 'working', 'each as_of is tried once');

select market.start();
select market.place('buy');
select market.go('03-04 17:00');
select market.close('03-04', 5.1);
select market.close('03-04', 51);
select market.sweep();
select is(market.outcome(), 'filled 10 at 51 on 03-04 16:00', 'a close that is restated in time fills as restated');

select market.go('03-05 10:00');
select market.close('03-05', 52);
select earmark.report_correction(test.me(), 'a', f.fill_id, 'bust', 0, 51, earmark.clock())
from earmark.fills as f
where f.account_id = test.me();
select market.sweep_at('03-05 16:00');
select is(market.outcome(), 'filled 10 at 52 on 03-05 16:00', 'after a bust the order waits for a new price');

select market.start();
select earmark.configure('paper_partial_rate', '1');
select earmark.configure('paper_delay', '1 hour');
select earmark.configure('paper_fee_rate', '0.01');
select market.place('buy');
select earmark.place_order(test.me(), 'options', market.symbol(), 'buy', 1, venue_options => '{"iceberg": 1}');
select market.live('03-04 14:01', 50);
select market.sweep();
select test.order_is('state=filled spent=505', 'a fill is whole, at once, and pays the fee');
select is(market.outcome('options'), 'rejected unsupported venue_options: iceberg', 'options are rejected');
select is(reason, 'no_session', 'as is a symbol with no calendar')
from earmark.place_order(test.me(), 'other', 'OTHER', 'buy', 1, 10);

select market.finish();
rollback;
