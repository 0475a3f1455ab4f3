-- On a next_price venue, a player who sees the market before the feed does cannot dodge a price that is on its way.
begin;
select no_plan();

-- The feed is 15 minutes behind.
create function market.lagging(dated text, price numeric) returns void language sql as $$
    select earmark.set_clock(market.at(dated) + interval '15 minutes');
    select earmark.set_price(market.symbol(), price, market.at(dated));
    select market.sweep();
$$;

create function market.resting() returns void language sql as $$
    select market.start('next_price', '03-04 13:30');
    select market.place('buy', limit_price => 45);
    select market.lagging('03-04 13:45', 50);
$$;

select market.resting();
select test.cancel();
select market.sweep();
select market.lagging('03-04 13:50', 46);
select is(market.outcome(), 'cancel_requested', 'a cancel of 14:00 waits for the prices from before it');
select market.lagging('03-04 13:55', 44);
select is(market.outcome(), 'filled 10 at 44 on 03-04 13:55', 'and loses to one of them');

select market.resting();
select test.cancel();
select market.sweep();
select market.lagging('03-04 14:01', 50);
select is(market.outcome(), 'cancelled', 'it is granted once the feed has passed it');

select market.resting();
select test.amend('up', null, 48);
select market.sweep();
select market.lagging('03-04 13:55', 47);
select market.lagging('03-04 14:01', 47.5);
select is(market.outcome(), 'filled 10 at 47.5 on 03-04 14:01', 'an amendment counts for the later prices only');

select market.resting();
select test.cancel();
select market.sweep_at('03-04 14:29');
select is((earmark.sweep(account_id => test.me())).next_due_at, market.at('03-04 14:30'), 'silence is waited out');
select market.sweep_at('03-04 14:30');
select is(market.outcome(), 'cancelled', 'for twice its lag');

select market.resting();
select market.live('03-04 14:01', 50);
select test.cancel();
select market.sweep();
select is(market.outcome(), 'cancelled', 'a feed that is current holds up nothing');

select market.resting();
select market.close('03-04', 50);
select market.go('03-05 09:35');
select test.cancel();
select market.sweep();
select is(market.outcome(), 'cancel_requested', 'before a day''s first price, the lag is that of the day before');
select market.lagging('03-05 09:30', 44);
select is(market.outcome(), 'filled 10 at 44 on 03-05 09:30', 'so the opening cannot be dodged');

select market.resting();
select test.cancel();
select market.lagging('03-04 13:55', 50);
select is((test.the_order()).waiting_for, 'the prices from before the cancel', 'the order says what it waits for');
select earmark.set_price(market.symbol(), 44, market.at('03-04 13:50'));
select market.sweep();
select is(market.outcome(), 'filled 10 at 44 on 03-04 13:50', 'a cancel dodges no price that comes out of order');

select market.resting();
select market.place('sell', limit_price => 60, id => 'child', parent => 'a');
select earmark.cancel_order(test.me(), 'child');
select market.sweep();
select is(market.outcome('child'), 'cancel_requested', 'a child''s cancel waits too');
select market.lagging('03-04 14:01', 50);
select is(market.outcome('child'), 'cancelled', 'and no longer than another');

select market.resting();
select market.live('03-04 14:01', 50);
select market.go('03-04 14:20');
select earmark.set_price(market.symbol(), 50, market.at('03-04 14:01'));
select test.cancel();
select market.sweep();
select is(market.outcome(), 'cancelled', 'a feed that repeats its last price does not lag');

create function market.overtaken_by_close(cancelled text, close numeric, lagging numeric)
returns text language sql as $$
    select market.resting();
    select market.go(cancelled);
    select test.cancel();
    select market.sweep();
    select market.go('03-04 16:06');
    select market.close('03-04', close);
    select market.sweep();
    select market.lagging('03-04 15:52', lagging);
    select market.lagging('03-04 16:00', close);
    select market.outcome();
$$;

select
    is(
        market.overtaken_by_close(cases.cancelled, cases.close, cases.lagging), cases.outcome,
        format('a close of %s ahead of the feed does not end the wait of a cancel of %s', cases.close, cases.cancelled)
    )
from (
    values
    ('03-04 15:55', 50, 44, 'filled 10 at 44 on 03-04 15:52'),
    ('03-04 15:55', 40, 44, 'filled 10 at 44 on 03-04 15:52'),
    ('03-04 15:55', 40, 50, 'cancelled'),
    ('03-04 16:05', 50, 44, 'filled 10 at 44 on 03-04 15:52')
) as cases (cancelled, close, lagging, outcome);

select earmark.set_clock(null);
select pg_sleep(0.01);
select ok(
    (select placed_at from earmark.place_order(test.me(), 'now', 'XYZ', 'buy', 1, 1)) >= now() + interval '10 ms',
    'an order is dated at its call, and not at the start of its transaction'
);

select market.finish();
rollback;
