-- Each reason for which an order is rejected or ended is put in a player's words, with its figures.
begin;
select no_plan();

create function pg_temp.says(words text, id text default 'a') returns text language sql
return alike(array_to_string(linked_test.story(id), ' '), '%' || words || '%', words);

select market.start('broker');
select earmark.set_instrument(market.symbol(), 'NY', 'USD', 0.05, 10);
select market.place('buy', limit_price => 10.01);
select pg_temp.says('rejected: it cannot trade at that price (limit_price 10.01 is no multiple of 0.05).');
select market.place('buy', 15, id => 'lot');
select pg_temp.says('rejected: it cannot trade in that quantity (quantity 15 is no multiple of 10).', 'lot');
select market.place('sell', 110, id => 'short');
select pg_temp.says('rejected: not enough shares are available (110 needed, 100 free).', 'short');
select market.place('buy', null, amount => 5, id => 'amount');
select pg_temp.says('rejected: the venue does not take such an order', 'amount');
select earmark.open_account('europe', 1000, 'broker', 'EUR');
select earmark.place_order('europe', 'a', market.symbol(), 'buy', 10, 10);
select alike(summary, '%it trades in another currency (% is in USD, and the account in EUR).', 'both currencies')
from earmark.timeline
where account_id = 'europe';

select market.start('broker');
select market.place('sell', limit_price => 60);
select market.place('sell', stop_price => 45, oco_with => 'a', id => 'stop');
select test.claim();
select earmark.report_fill(test.me(), 'a', 'f', 4, 60, earmark.clock());
select pg_temp.says('It follows order a, which has 6 left to sell.', 'stop');
select earmark.amend_order(test.me(), 'stop', 'm', stop_price => 46);
select pg_temp.says('Amended: the order is now to sell 6 % at market, on a price of 46.00 or less.', 'stop');
select market.live('03-04 14:01', 46);
select market.sweep();
select pg_temp.says('Cancel requested, as its stop was triggered.');
select is(
    (test.the_order('stop')).waiting_for, 'order a to be cancelled, with all its fills booked', 'the stop waits'
);
select earmark.report_fill(test.me(), 'a', 'g', 6, 60, earmark.clock());
select pg_temp.says('as its limit order has ended', 'stop');

select market.start();
select earmark.place_order(test.me(), 'none', 'OTHER', 'buy', 1, 10);
select pg_temp.says('rejected: nobody has said when its market is open (OTHER has no calendar', 'none');
select earmark.set_instrument(market.symbol(), 'NY', lot_size => 10);
select market.place('buy');
select market.place('sell', limit_price => 99, parent => 'a', id => 'child');
select market.place('buy', null, amount => 100, id => 'amount');
select market.place('sell', stop_price => 1, time_in_force => 'day', id => 'day');
select market.place('sell', limit_price => 99, id => 'far');
select market.go('03-04 17:00');
select earmark.amend_order(test.me(), 'far', 'm', limit_price => 98);
select is((test.the_order('far')).waiting_for, 'the close, which comes before the amendment', 'an amendment waits');
select market.close('03-04', 60);
select market.sweep();
select pg_temp.says('the price rose above what was reserved for it');
select pg_temp.says('as its buy left no shares for it', 'child');
select pg_temp.says('the amount does not pay for the smallest quantity that can be bought', 'amount');
select pg_temp.says('as the order has expired', 'day');

select market.start('last_price');
select market.place('buy', limit_price => 40);
select earmark.record_split('split', market.symbol(), market.at('03-04 14:01'), 2, 1);
select market.sweep_at('03-04 14:02');
select pg_temp.says('as the shares have been split, renamed or delisted');
select market.place('buy', limit_price => 10, id => 'live');
select earmark.halt('h', 'A test.', test.me());
select market.sweep();
select pg_temp.says('as trading is halted', 'live');
select market.place('buy', limit_price => 10, id => 'new');
select pg_temp.says('rejected: trading is halted', 'new');

select market.finish();
rollback;
