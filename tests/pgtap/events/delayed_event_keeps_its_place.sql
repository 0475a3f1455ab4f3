begin;
set local search_path = saga_test, public;
select no_plan();

select set_up();
select earmark.create_channel('c', 'subscriber', '{now}');
create function pg_temp.delay(key text) returns uuid language sql as $$
    select earmark_private.queue_event(earmark_private.context(), 'c', 'later', key, '{}', earmark.clock() + '30s');
$$;
create function pg_temp.withdraw(key text) returns boolean language sql as $$
    select earmark_private.withdraw_event(earmark_private.context(), 'c', 'later', key);
$$;
select pg_temp.delay(k) from unnest(array['kept', 'withdrawn']) as k;
select earmark.publish_event('now', k, '1') from unnest(array['kept', 'withdrawn']) as k;
select is(claim('c'), '', 'later events wait behind one that is put off');
select is(pg_temp.withdraw('withdrawn'), true, 'one never claimed can be withdrawn');
select is(drain('c'), 'now', 'which lets the next one through');
select advance('30 seconds');
select is(claim('c'), 'later', 'the other comes at its time');
select is(pg_temp.withdraw('kept'), false, 'and then cannot be withdrawn');

select finish();
rollback;
