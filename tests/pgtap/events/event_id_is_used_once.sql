begin;
set local search_path = saga_test, public;
select no_plan();

select set_up();
select earmark.create_channel('c', 'subscriber', '{t}');
select earmark.publish_event('t', 'k', 'e', '{"n": 1}');
select is(earmark.publish_event('t', 'k', 'e', '{"n": 1.0}'), 'duplicate', 'a repeat is known');
select is(drain('c'), 't', 'and delivered once');
select advance('30 days');
select earmark.publish_event('t', 'other', 'e');
select drain('c');
select is(earmark.publish_event('t', 'k', 'e', '{"n": 1}'), 'duplicate', 'also after its acknowledgement');
select throws_ok($$select earmark.publish_event('t', 'k', 'e', '{"n": 2}')$$, 'MK003', null, 'other content');
select advance('1 second');
select earmark.publish_event('t', 'other', 'f');
select drain('c');
select is(earmark.publish_event('t', 'k', 'e', '{"n": 1}'), 'applied', 'the id is forgotten after its retention');

select finish();
rollback;
