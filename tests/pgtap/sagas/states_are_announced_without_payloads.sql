begin;
set local search_path = saga_test, public;
select no_plan();

select earmark.create_channel('watch', 'subscriber', '{saga.*,incident.opened}');
select start_with(step('a'), step('b'));
select claim();
select advance('10 seconds');
select claim();
select answer('a', 'succeeded', '"secret result"');
select answer('a', 'succeeded', '"secret too"');
select run('{b}');
select is_empty(
    $$select * from earmark_private.messages where payload::text like '%secret%'$$, 'no event has an input or a result'
);
select is(
    drain('watch'), 'saga.running saga.waiting saga.running incident.opened saga.compensating saga.compensated',
    'each change of state is an event, in order'
);

select finish();
rollback;
