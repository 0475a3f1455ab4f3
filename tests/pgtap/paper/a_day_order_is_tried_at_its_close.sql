-- On a last_price venue, however long after the bell the next pass comes.
begin;
select no_plan();

create function market.day_order() returns void language sql as $$
    select market.start('last_price', '03-04 15:00');
    select market.place('buy', limit_price => 45, time_in_force => 'day');
    select market.sweep();
$$;

create function market.swept_at(local_time text, close numeric) returns text language sql as $$
    select market.day_order();
    select market.close('03-04', close), market.close('03-05', 30);
    select market.sweep_at(local_time);
    select market.outcome();
$$;

select is(market.swept_at('03-04 16:00:01', 44), 'filled 10 at 44 on 03-04 16:00', 'a second after the bell');
select is(market.swept_at('03-05 16:00', 44), 'filled 10 at 44 on 03-04 16:00', 'or after the next day''s close');
select is(market.swept_at('03-05 16:00', 46), 'cancelled expired', 'which is never its price');

select market.day_order();
select market.live('03-04 15:59:59', 44);
select market.sweep_at('03-04 16:30');
select is(market.outcome(), 'filled 10 at 44 on 03-04 16:00', 'a live price counts if it was fresh at the bell');

select market.day_order();
select market.live('03-04 15:30', 44);
select market.sweep_at('03-04 16:30');
select is(market.outcome(), 'cancelled expired', 'and not if it was stale');

select market.day_order();
select market.close('03-04', 46);
select market.go('03-04 16:01');
select test.amend('up', null, 46);
select market.sweep();
select is(market.outcome(), 'cancelled expired', 'an amendment after the bell does not reach the close');

select market.swept_at('03-04 16:01', 44);
select earmark.report_correction(test.me(), 'a', 'paper-1', 'bust', 0, 44, earmark.clock());
select market.sweep();
select is(market.outcome(), 'cancelled expired', 'nor does an order that a bust has opened again');

select market.start('last_price', '03-04 15:00');
select market.place('buy', limit_price => 45, time_in_force => 'day');
select earmark.halt('stop', 'A test.', test.me(), cancel => false);
select market.close('03-04', 44);
select market.sweep_at('03-04 16:01');
select earmark.lift_halt('stop', 'A test.');
select market.sweep();
select is(market.outcome(), 'cancelled expired', 'nor one that a halt kept from the venue');

select market.finish();
rollback;
