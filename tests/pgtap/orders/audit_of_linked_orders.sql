-- check_invariants notices a linked order that would wait for ever, or for the wrong shares.
begin;
select no_plan();

create function pg_temp.noticed(damage text) returns text language sql as $$
    select (test.attempt(damage || ' returning null::jsonb', watch => $w$
        string_agg(distinct order_id, ' ' order by order_id) from earmark.check_invariants()
    $w$)).watched;
$$;

select test.start();
select test.buy();
select linked_test.child('sale', 100);
select linked_test.stop('stop', 9, oco_with => 'sale');
select is(pg_temp.noticed($$delete from earmark_private.followers where order_id = 'sale'$$), 'sale', 'a lost link');
select is(
    pg_temp.noticed($$update earmark_private.orders set has_followers = null where order_id = 'sale'$$), 'stop',
    'a leader that does not know of its follower'
);
select is(
    pg_temp.noticed($$update earmark_private.orders set stop_price = 8 where order_id = 'stop'$$), 'stop',
    'a stop that nobody asked for'
);
select earmark.report_fill(test.me(), 'a', 'f', 100, 10, test.past(1), value => 1000.5);
select is(
    pg_temp.noticed($$update earmark_private.orders set waits_for = 'parent' where order_id = 'stop'$$), 'stop',
    'a wait for what has happened'
);
select is(pg_temp.noticed('update earmark_private.reports set value = 1000'), 'a', 'a value that was not reported');

select test.finish();
rollback;
