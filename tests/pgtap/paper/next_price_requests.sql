begin;
select plan(21);

select market.start();
select market.place('buy');
select is(test.cancel(), 'cancel_requested', 'no cancel is instant, even of an order that nobody has claimed');
select market.sweep();
select is(market.outcome(), 'cancelled', 'in the session the next pass grants it');

select market.start();
select market.place('buy', limit_price => 49);
select market.place('buy', limit_price => 40, id => 'far');
select market.go('03-04 16:00');
select test.cancel();
select test.cancel('far');
select market.sweep_at('03-06 12:00');
select is(market.outcome(), 'cancel_requested', 'a cancel from the bell on waits for the close');
select test.incidents_are('', 'with no incident');
select is_empty(
    $$select from earmark.health where check_name in ('overdue_deadlines', 'unclaimed_messages') and verdict <> 'ok'$$,
    'and in good health'
);
select market.close('03-04', 48);
select market.sweep();
select is(market.outcome(), 'filled 10 at 48 on 03-04 16:00', 'and loses to its fill');
select is(market.outcome('far'), 'cancelled', 'or is granted, without waiting for later closes');

select market.start();
select market.place('buy', limit_price => 49);
select market.go('03-04 15:59');
select test.cancel();
select market.go('03-04 17:00');
select market.close('03-04', 48);
select market.sweep();
select is(market.outcome(), 'cancelled', 'one from before the bell wins, however late the sweep');

select market.start();
select market.place('buy', limit_price => 49);
select market.go('03-04 17:00');
select test.amend('more', 100);
select market.close('03-04', 48);
select market.sweep();
select is(market.outcome(), 'filled 10 at 48 on 03-04 16:00', 'an amendment after the bell loses to the fill');
select test.account_is('reserved=0', 'and holds nothing');

select market.start();
select market.place('buy', limit_price => 45);
select market.go('03-04 17:00');
select test.amend('up', null, 49);
select market.go('03-05 17:00');
select test.cancel();
select market.go('03-06 17:00');
select market.close('03-04', 47);
select market.close('03-05', 48);
select market.sweep();
select is(market.outcome(), 'filled 10 at 48 on 03-05 16:00', 'new terms count from their time to the cancel''s');

select market.start(local_time => '04-01 14:00');
select market.place('buy');
select market.go('04-01 17:00');
select test.cancel();
select market.sweep_at('04-06 15:59');
select is(market.outcome(), 'cancel_requested', 'a cancel waits end_of_day_price_max_age');
select market.sweep_at('04-06 16:00');
select is(market.outcome(), 'cancelled', 'and no longer');

select market.start(local_time => '04-08 14:00');
select market.place('buy');
select market.go('04-08 17:00');
select test.cancel();
select market.sweep();
select earmark.set_sessions('NY', market.sessions('2025-04-07', '2025-04-09') - 1);
select market.sweep();
select is(market.outcome(), 'cancelled', 'nor for a session that is taken out of the calendar');

select market.start(local_time => '05-06 14:00');
select market.place('buy', limit_price => 49);
select market.place('buy', limit_price => 47, id => 'halted');
select market.sweep();
select earmark.pause_channel('next_price');
select market.live('05-06 14:01', 49);
select market.live('05-06 14:02', 50);
select market.sweep();
select is(market.outcome(), 'working', 'a paused venue fills nothing');
select earmark.resume_channel('next_price');
select market.sweep();
select is(market.outcome(), 'filled 10 at 49 on 05-06 14:01', 'and misses no price');
select earmark.pause_channel('next_price');
select earmark.halt('stop', 'A test.', test.me());
select market.sweep();
select is(market.outcome('halted'), 'cancelled halted', 'a halt''s cancel passes the pause');
select earmark.resume_channel('next_price');

select market.start(local_time => '05-06 14:00');
select market.place('buy');
select earmark.halt('hold', 'A test.', test.me(), cancel => false);
select market.live('05-06 14:01', 49);
select market.sweep();
select is(market.outcome(), 'accepted', 'an order that a halt keeps in the outbox does not trade');

select market.start(local_time => '05-06 14:00');
select market.place('buy');
select market.sweep();
select earmark.halt('now', 'A test.', test.me());
select market.live('05-06 14:01', 49);
select earmark_paper.step(test.me());
select is(market.outcome(), 'cancelled halted', 'a halt''s cancel counts from the halt, even before the sweep has run');

select market.finish();
rollback;
