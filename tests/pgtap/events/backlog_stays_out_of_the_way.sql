begin;
set local search_path = saga_test, public;
select no_plan();

select set_up();
select earmark.create_channel('c', 'subscriber', '{t}');
select count(earmark.publish_event('t', 'k', n::text)) from generate_series(1, 1000) as n;
select cmp_ok(
    (select count(deliver_at) from earmark.messages), '<', 20::bigint, 'a first claim has few events to look at'
);
select claim('c');
select is((select count(deliver_at) from earmark.messages), 1::bigint, 'and later claims have only the head');

select finish();
rollback;
