begin;
select plan(23);

create function market.triggered(id text default 'a') returns text language sql
return to_char((test.the_order(id)).triggered_at at time zone 'America/New_York', 'MM-DD HH24:MI');

create function market.dip(venue text) returns text language sql as $$
    select market.start(venue);
    select market.live('03-04 14:00', 44);
    select market.place('sell', stop_price => 45), market.place('buy', stop_price => 55, id => 'b');
    select market.live('03-04 14:01', 45.01), market.live('03-04 14:02', 45), market.live('03-04 14:03', 44);
    select market.live('03-04 14:04', 54.99);
    select market.sweep();
    select concat_ws(', ', market.triggered(), market.outcome(), market.triggered('b'));
$$;

select is(market.dip('next_price'), '03-04 14:02, filled 10 at 45 on 03-04 14:02', 'next_price tries the same price');
select is(market.dip('last_price'), '03-04 14:02, filled 10 at 54.99 on 03-04 14:04', 'last_price the fresh one');
select is(market.dip('broker'), '03-04 14:02, accepted', 'the first price at the stop triggers it at a broker too');
select is(test.claim(), 'submit', 'and only then is it sent');
select earmark.report_cancelled(test.me(), 'a', earmark.clock(), 0);

select market.live('03-04 16:01', 56);
select market.sweep();
select is(market.triggered('b'), null, 'a price outside the session triggers nothing');
select market.close('03-04', 55);
select earmark.sweep(account_id => test.me());
select is(market.triggered('b'), '03-04 16:00', 'a close does, in a pass for that account too');
select earmark.report_cancelled(test.me(), 'b', earmark.clock(), 0);

select market.start('last_price');
select market.place('sell', stop_price => 45);
select market.live('03-04 14:01', 50);
select market.live('03-04 14:01', 40);
select market.live('03-04 14:01', 49);
select earmark_paper.step(test.me());
select is(market.outcome(), 'filled 10 at 49 on 03-04 14:01', 'all prices of one instant count, in a step too');

select market.start();
select market.place('sell', stop_price => 45);
select market.place('sell', stop_price => 45, limit_price => 45, id => 'limit');
select market.place('sell', stop_price => 30, id => 'far');
select market.go('03-04 17:00');
select test.cancel();
select test.cancel('far');
select market.sweep();
select is(market.outcome(), 'cancel_requested', 'on next_price a stop''s cancel waits for the close');
select market.live('03-05 10:00', 46);
select market.live('03-05 10:01', 40);
select market.sweep();
select market.close('03-04', 44);
select market.sweep();
select is(market.outcome(), 'filled 10 at 44 on 03-04 16:00', 'and loses to its trigger');
select is(market.outcome('far'), 'cancelled', 'or is granted');
select is(market.outcome('limit'), 'filled 10 at 46 on 03-05 10:00', 'live prices wait for what a close sets off');

create function market.bracket(closes numeric[]) returns text language sql as $$
    select market.start();
    select market.place('buy', limit_price => 48);
    select market.place('sell', limit_price => 60, id => 'profit', parent => 'a');
    select market.place('sell', stop_price => 45, id => 'loss', oco_with => 'profit');
    select market.go('03-07 20:00');
    select market.close('03-0' || 3 + n, closes[n]) from generate_series(4, 1, -1) as n;
    select market.sweep();
    select concat_ws('; ', market.outcome(), market.outcome('profit'), market.outcome('loss'));
$$;

select is(
    market.bracket('{61, 44, 44.5, 61}'),
    'filled 10 at 44 on 03-05 16:00; cancelled oco; filled 10 at 44.5 on 03-06 16:00',
    'a bracket goes in time order when its closes come at once'
);
select is(
    market.bracket('{48, 50, 61, 40}'),
    'filled 10 at 48 on 03-04 16:00; filled 10 at 61 on 03-06 16:00; cancelled oco',
    'whichever leg comes first'
);

create function market.spend(venue text, lot_size numeric, fee_rate text default '0') returns text language sql as $$
    select market.start(venue);
    select earmark.set_instrument(market.symbol(), 'NY', lot_size => lot_size);
    select earmark.configure('paper_fee_rate', fee_rate), earmark.configure('paper_partial_rate', '1');
    select market.place('buy', null, amount => 500);
    select market.live('03-04 14:01', 40);
    select market.sweep();
    select format('%s, %s + %s', market.outcome(), o.spent, o.reserved) from test.the_order() as o;
$$;

select is(market.spend(venue, lot_size, fee_rate), expected, venue || ': ' || what)
from (
    values
    (null, '0', 'filled 12.5 at 40 on 03-04 14:01, 500.00 + 0.00', 'an amount buys what it pays for'),
    (null, '0.01', 'filled 12.376237 at 40 on 03-04 14:01, 499.99948 + 0.00', 'to 6 decimals, fee included'),
    (5, '0', 'filled 10 at 40 on 03-04 14:01, 400.00 + 0.00', 'or in whole lots'),
    (100, '0', 'cancelled off_lot, 0.00 + 0.00', 'or nothing')
) as cases (lot_size, fee_rate, expected, what)
cross join unnest('{last_price,next_price}'::text[]) as venue;

select market.finish();
rollback;
