begin;
select plan(25);

-- A day order on each kind of venue: when it is placed, and its session's close in UTC.
create function market.day_order_ends(venue text, placed text, closes_at timestamptz)
returns text language plpgsql as $$
declare
    before text;
begin
    perform market.start(venue, placed);
    perform market.place('buy', limit_price => 40, time_in_force => 'day');
    perform earmark.set_clock(closes_at - interval '1 second'), market.sweep();
    before := market.outcome();
    perform earmark.set_clock(closes_at), earmark.set_price(market.symbol(), 45, kind => 'end_of_day'), market.sweep();
    return before || ', then ' || market.outcome();
end;
$$;

select
    is(
        market.day_order_ends(venue, placed, closes_at::timestamptz), 'working, then cancelled expired',
        venue || ': ' || what
    )
from (
    values
    ('03-01 11:00', '2025-03-03 21:00Z', 'a day order of Saturday ends at Monday''s close'),
    ('03-08 11:00', '2025-03-10 20:00Z', 'an hour earlier once the clocks have gone forward'),
    ('07-07 11:00', '2025-07-07 20:00Z', 'one of a Monday in summer ends at that bell'),
    ('11-01 11:00', '2025-11-03 21:00Z', 'an hour later once they have gone back'),
    ('11-26 16:00', '2025-11-28 18:00Z', 'one from the bell before a holiday ends with the half day after it')
) as cases (placed, closes_at, what)
cross join unnest('{last_price,next_price}'::text[]) as venue;

select market.start('last_price', '07-07 15:00');
select market.place('buy', limit_price => 45, time_in_force => 'day');
select market.place('buy', limit_price => 45, id => 'gtc');
select market.sweep();
select market.live('07-07 16:01', 44);
select market.sweep();
select is(market.outcome(), 'cancelled expired', 'a day order does not fill after the bell');
select is(market.outcome('gtc'), 'working', 'nor does any other');
select market.live('07-08 09:29', 44);
select market.sweep_at('07-08 09:31');
select is(market.outcome('gtc'), 'working', 'a fresh price from before the opening is not used');
select market.live('07-08 09:32', 43);
select market.sweep();
select is(market.outcome('gtc'), 'filled 10 at 43 on 07-08 09:32', 'one from the session is');

select market.start('last_price', '07-07 15:00');
select market.place('buy', limit_price => 45, time_in_force => 'day');
select market.close('07-07', 45);
select market.sweep_at('07-07 16:00');
select is(market.outcome(), 'filled 10 at 45 on 07-07 16:00', 'a day order is tried at its close');

select market.start('last_price', '07-12 11:00');
select market.place('buy');
select market.place('buy', limit_price => 40, time_in_force => 'ioc', id => 'ioc');
select market.sweep_at('07-14 09:29');
select is(market.outcome() || market.outcome('ioc'), 'workingworking', 'the orders of a weekend wait');
select is((earmark.sweep(account_id => test.me())).next_due_at, market.at('07-14 09:30'), 'for the opening');
select market.sweep_at('07-14 09:30');
select is(market.outcome(), 'filled 10 at 50 on 07-14 09:30', 'and fill then at the fresh price, as of the clock');
select is(market.outcome('ioc'), 'cancelled not_filled_at_once', 'or have their one try');

select market.start('last_price', '08-05 14:00');
select earmark.pause_channel('paper');
select market.place('buy');
select market.place('buy', limit_price => 40, id => 'rests');
select market.sweep();
select is(market.outcome(), 'filled 10 at 50 on 08-05 14:00', 'pausing one paper venue stops no other');
select earmark.pause_channel('last_price');
select market.live('08-05 14:01', 40);
select is((earmark.sweep(account_id => test.me())).next_due_at, null, 'a paused one has nothing due');
select earmark.halt('stop', 'A test.', test.me());
select market.sweep();
select is(market.outcome('rests'), 'cancelled halted', 'but for a halt''s cancel');

select test.refuses($$earmark.create_paper_venue('paper', 'next_price')$$, 'MK003', 'a venue keeps its way to fill');

select market.finish();
rollback;
