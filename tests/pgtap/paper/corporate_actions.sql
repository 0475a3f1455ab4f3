begin;
select plan(12);

-- A 4-for-1 split at Wednesday's opening. The fall in price must reach no order from before it.
create function market.split(venue text) returns text language sql as $$
    select market.start(venue);
    select market.place('buy', limit_price => 40), market.place('sell', stop_price => 45, id => 'stop');
    select market.sweep();
    select earmark.record_split(test.me(), market.symbol(), market.at('03-05 09:30'), 4, 1);
    select market.close('03-04', 50);
    select market.live('03-05 09:30', 12.5);
    select earmark_paper.step(test.me());
    select market.sweep();
    select concat_ws(', ', market.outcome(), market.outcome('stop'), (test.the_order('stop')).triggered_at);
$$;

select is(market.split(venue), 'cancelled corporate_action, cancelled corporate_action', venue || ': nothing trades')
from unnest('{last_price,next_price}'::text[]) as venue;

select market.start();
select market.place('buy', limit_price => 49);
select earmark.record_split(test.me(), market.symbol(), market.at('03-05 09:30'), 4, 1);
select market.sweep_at('03-05 10:00');
select is(market.outcome(), 'cancel_requested corporate_action', 'on next_price the cancel waits for the close before');
select market.close('03-04', 48);
select market.sweep();
select is(market.outcome(), 'filled 10 at 48 on 03-04 16:00', 'which fills in the shares of its time');
select is(quantity, 440::numeric, 'and is split with the rest') from earmark.positions
where account_id = test.me();
select is(price, 12::numeric, 'as is the price') from earmark.prices
where symbol = market.symbol();
select is(max(price) filter (where as_of = market.at('03-04 16:00')), 48::numeric, 'but not the close')
from earmark.closes
where symbol = market.symbol();

select market.start('last_price', '03-06 14:00');
select earmark.record_dividend(test.me(), market.symbol(), market.at('03-06 09:30'), 1, venue => 'last_price');
select earmark.open_account('elsewhere', 100);
select earmark.place_order('elsewhere', 'a', market.symbol(), 'buy', 1, 50);
select market.place('buy', limit_price => 50);
select market.sweep();
select results_eq(
    $$select state from earmark.orders where symbol = market.symbol() order by account_id$$,
    $$values ('filled'), ('working')$$, 'a price from before a dividend fills nothing at the venues that paid it'
);
select ok(coalesce(next_due_at, 'infinity') > earmark.clock(), 'nor keeps the sweep busy')
from earmark.sweep(account_id => test.me());
select market.live('03-06 14:01', 49);
select market.sweep();
select is(market.outcome(), 'filled 10 at 49 on 03-06 14:01', 'a later one does');

select market.finish();
rollback;
