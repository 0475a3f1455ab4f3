-- Sagas announce nothing until a subscriber wants one of their topics, however it names them.
begin;
set local search_path = saga_test, public;
select no_plan();

select earmark.create_channel('pager', 'subscriber', '{alert.*,order.*}');
select start_with(step('a'), step('b'));
select is(count(announced_state), 0::bigint, 'other subscribers cost a saga nothing') from earmark_private.sagas;

select earmark.create_channel('endings', 'subscriber', '{saga.completed}');
select run('{}');
select is(drain('endings'), 'saga.completed', 'one topic is enough');

select finish();
rollback;
