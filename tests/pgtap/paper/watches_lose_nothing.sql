begin;
select plan(12);

create function market.overdue() returns numeric language sql
return (
    select h.figure from earmark.health as h
    where h.check_name = 'overdue_deadlines'
);

select market.start('broker');
select market.place('sell', stop_price => 45);
select market.sweep();
select market.live('03-04 14:01', 46);
select market.go('03-04 14:11');
select is(market.overdue(), 0::numeric, 'with no sweep, a stop out of reach is not overdue');
select market.live('03-04 14:20', 45);
select market.live('03-04 14:21', 50);
select market.go('03-04 14:30');
select is(market.overdue(), 600::numeric, 'one that a price has reached is, from that price on');
select market.sweep();
select earmark.report_cancelled(test.me(), 'a', earmark.clock(), 0);

select market.start('broker');
select market.place('sell', stop_price => 45);
select market.sweep_at('03-04 20:00');
select market.close('03-04', 44);
select market.go('03-04 20:01');
select is(market.overdue(), 60::numeric, 'or from the loading of a close that is late');
select market.sweep();
select earmark.report_cancelled(test.me(), 'a', earmark.clock(), 0);

select market.start('broker');
select market.place('buy', limit_price => 50);
select market.place('sell', stop_price => 45, id => 'stop', parent => 'a');
select market.place('sell', stop_price => 1, id => 'far');
select market.live('03-04 14:01', 47);
select market.live('03-04 14:02', 44);
select market.live('03-04 14:03', 51);
select market.live('03-04 14:04', 50);
select market.live('03-04 17:00', 30);
select market.live('03-07 10:00', 52);
select market.sweep();
select results_eq(
    'select price from earmark_private.live_prices where symbol = market.symbol() order by as_of',
    'values (44::numeric), (50), (52)', 'past a day, a waiting child keeps only the lows of the sessions'
);
select earmark.report_fill(test.me(), 'a', 'late', 10, 50, market.at('03-04 14:00:30'));
select market.sweep();
select is(
    (test.the_order('stop')).triggered_at, market.at('03-04 14:02'), 'so it triggers if its parent''s end is days late'
);
select earmark.report_cancelled(test.me(), 'stop', earmark.clock(), 0);

select market.start();
select market.place('buy');
select earmark.halt('submit', 'A test.', test.me(), cancel => false);
select market.sweep();
select market.live('03-04 14:01', 40);
select market.live('03-04 14:02', 51);
select market.sweep();
select earmark.lift_halt('submit', 'Over.');
select market.sweep();
select is(market.outcome(), 'working', 'an order that a halt kept back gets no price that its owner saw meanwhile');
select market.live('03-04 14:03', 52);
select market.sweep();
select is(market.outcome(), 'filled 10 at 52 on 03-04 14:03', 'but the next one');

select market.start();
select market.place('buy', limit_price => 30);
select market.sweep();
select test.amend('up', null, 45);
select earmark.halt('amend', 'A test.', test.me(), cancel => false);
select market.sweep();
select market.go('03-04 14:02');
select market.live('03-04 14:03', 40);
select market.live('03-04 14:04', 51);
select earmark.lift_halt('amend', 'Over.');
select market.sweep();
select is(market.outcome(), 'working', 'and likewise an amendment');
select market.live('03-04 14:05', 44);
select market.sweep();
select is(market.outcome(), 'filled 10 at 44 on 03-04 14:05', 'whose terms count from then');

-- The close is stored just after a turn has looked for a price, as if another session had committed it then.
select market.start();
select market.place('buy', limit_price => 49);
select market.go('03-04 17:00');
alter function earmark_paper.next_event rename to next_event_before_the_close;
create function earmark_paper.next_event(
    context earmark_private.config, w earmark_paper.watches, o earmark_private.orders
) returns earmark_paper.event language plpgsql security definer as $$
declare
    event earmark_paper.event := earmark_paper.next_event_before_the_close(context, w, o);
begin
    if not exists (select from earmark.closes as c where c.symbol = market.symbol() and c.price = 48) then
        perform market.close('03-04', 48);
    end if;
    return event;
end;
$$;
grant execute on function earmark_paper.next_event to public;
select market.sweep();
select is(market.outcome(), 'filled 10 at 48 on 03-04 16:00', 'a close that commits during a turn is tried');

select market.finish();
rollback;
