-- A holiday or a half day that is loaded late moves the ends of the orders that are live.
begin;
select no_plan();

-- Gives the story's symbol a calendar of its own for the week of 3 March, with other hours on Tuesday, or none.
create function market.week(tuesday_closes text default '16:00') returns void language sql as $$
    select earmark.set_sessions(test.me(), jsonb_agg(jsonb_build_object(
        'day', '2025-' || d.day, 'opens_at', market.at(d.day || ' 09:30'),
        'closes_at', market.at(d.day || ' ' || d.closes)
    )))
    from (values ('03-03', '16:00'), ('03-04', tuesday_closes), ('03-05', '16:00'), ('03-06', '16:00'))
        as d (day, closes)
    where d.closes is not null;
    select earmark.set_instrument(market.symbol(), test.me());
$$;

create function market.on_monday_night(venue text) returns void language sql as $$
    select market.start(venue, '03-03 20:00');
    select market.week();
    select market.place('buy', limit_price => 40, time_in_force => 'day');
    select market.place('sell', stop_price => 39, time_in_force => 'day', id => 'stop');
    select test.claim(), test.accepted() where venue = 'broker';
    select market.sweep();
$$;

create function market.after_holiday(venue text, sweeps boolean) returns text language sql as $$
    select market.on_monday_night(venue);
    select market.week(tuesday_closes => null);
    select market.live('03-05 10:00', 39);
    select market.sweep() where sweeps;
    select earmark_paper.step(test.me()) from generate_series(1, 3);
    select market.outcome() || ', ' || market.outcome('stop');
$$;

select
    is(
        market.after_holiday(venue, sweeps), 'filled 10 at 39 on 03-05 10:00, filled 10 at 39 on 03-05 10:00',
        format('%s, sweeps %s: the day orders of a holiday belong to the next session', venue, sweeps)
    )
from unnest('{last_price,next_price}'::text[]) as venue
cross join unnest('{true,false}'::boolean[]) as sweeps;

create function market.after_half_day(venue text) returns text language sql as $$
    select market.on_monday_night(venue);
    select market.week(tuesday_closes => '13:00');
    select market.sweep_at('03-04 12:59');
    select market.go('03-04 13:00');
    select earmark.set_price(market.symbol(), 45, kind => 'end_of_day');
    select market.sweep();
    select market.outcome() || ', ' || market.outcome('stop');
$$;

select is(market.after_half_day(venue), 'cancelled expired, cancelled expired', venue || ': a half day ends them early')
from unnest('{last_price,next_price}'::text[]) as venue;

select market.on_monday_night('broker');
select market.place('sell', id => 'market');
select test.claim();
select test.accepted(id => 'market');
select market.week(tuesday_closes => null);
select market.sweep_at('03-05 09:31');
select is(market.outcome(), 'working', 'a broker''s day order gets no cancel as its own session opens');
select is(market.outcome('market'), 'working', 'and a holiday is no part of a market order''s deadline');
select alike(
    (linked_test.story('a'))[3], 'The market''s calendar has changed, and the order''s deadline with it.%',
    'the timeline says so'
);
select market.sweep_at('03-06 09:30');
select is(market.outcome(), 'cancel_requested expired', 'the cancel comes when the following session opens');
select is(market.outcome('market'), 'cancel_requested deadline', 'and the deadline still comes');
select earmark.report_cancelled(test.me(), id, earmark.clock(), 0) from unnest('{a,market}'::text[]) as id;

select market.start('last_price', '03-03 20:00');
select market.place('buy', limit_price => 40, time_in_force => 'day');
select market.sweep();
select market.week(tuesday_closes => '13:00');
select market.sweep_at('03-04 13:00');
select is(market.outcome(), 'cancelled expired', 'an order follows its symbol to another calendar');

select market.start('broker', '03-03 14:00');
select market.week();
select market.place('sell');
select test.claim();
select test.accepted();
select market.sweep_at('03-03 15:00');
select test.claim();
select earmark.report_cancel_rejected(test.me(), 'a', 1);
select market.week(tuesday_closes => null);
select market.sweep();
select is(market.outcome(), 'working', 'a change that moves nothing does not hasten a cancel that was refused');
select earmark.report_cancelled(test.me(), 'a', earmark.clock(), 0);

select market.start('broker', '03-03 20:00');
select market.week();
select market.place('sell', stop_price => 39, id => 'stop');
select earmark.configure('market_order_deadline', '2 hours');
select market.place('sell');
select market.live('03-04 10:00', 39);
select market.sweep();
select test.claim();
select earmark.configure('market_order_deadline', '1 minute');
select market.week(tuesday_closes => '13:00');
select market.sweep_at('03-04 11:29');
select is(market.outcome(), 'accepted', 'an order keeps the market_order_deadline that it was sent with');
select market.sweep_at('03-04 11:59');
select is(market.outcome(), 'cancel_requested deadline', 'which still ends it');
select is(market.outcome('stop'), 'accepted', 'a stop keeps that of when it was triggered');
select earmark.report_cancelled(test.me(), id, earmark.clock(), 0) from unnest('{a,stop}'::text[]) as id;
select earmark.configure('market_order_deadline', '15 minutes');

-- With many orders live, set_instrument leaves the search to the sweep.
create function market.among_many(tuesday_closes text) returns void language sql as $$
    select market.start('broker', '03-03 20:00');
    select market.place('buy', 1, 1, id => 'rest' || n) from generate_series(1, 101) as n;
    select market.place('sell', stop_price => 39, time_in_force => 'day');
    select market.sweep();
    select market.week(tuesday_closes);
$$;

select market.among_many('13:00');
select is_empty('select * from earmark_private.calendar_reviews', 'set_instrument does not read many orders');
select market.sweep_at('03-04 13:00');
select is(market.outcome(), 'cancelled expired', 'the sweep finds those that have moved');
select is_empty('select * from earmark_private.due_calendar_search', 'once');

select market.among_many('13:00');
select market.go('03-04 13:00');
select earmark.sweep(account_id => test.me());
select is(market.outcome(), 'cancelled expired', 'so does the sweep of one account');
select is((earmark.sweep(account_id => test.me())).done, 0, 'which then rests');

select market.among_many('13:00');
select market.sweep_at('03-03 19:00');
select is_empty('select * from earmark_private.due_calendar_search', 'a clock that is set back puts off no search');

select market.among_many(null);
select market.go('03-05 10:00');
select earmark_private.do_due_items(
    earmark_private.context(), earmark_private.take_due_items(earmark_private.context(), 'deadlines', 10, test.me()),
    earmark_private.empty_pass()
);
select is(market.outcome(), 'accepted', 'a sweep that overtakes the search keeps no deadline that has moved');

select market.finish();
rollback;
