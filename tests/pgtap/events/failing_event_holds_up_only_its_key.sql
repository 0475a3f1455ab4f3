begin;
set local search_path = saga_test, public;
select no_plan();

select set_up();
select earmark.create_channel('c', 'subscriber', '{bad,next,good}');
select earmark.publish_event('bad', 'k', '1');
select earmark.publish_event('next', 'k', '2');
create function pg_temp.fail() returns void language sql as $$
    select advance('10 seconds');
    select earmark.fail_message(message_id, 'it broke') from earmark.claim_messages('c');
$$;
select pg_temp.fail();
select pg_temp.fail();
select is(incidents(), '', 'two failures open nothing');
select pg_temp.fail();
select matches(
    (
        select detail from earmark.incidents
        where resolved_at is null
    ), 'Channel c .* bad .*it broke.* key "k"',
    'the third opens an incident'
);
select earmark.publish_event('good', 'other', '3');
select is(drain('c'), 'good', 'other keys go on');
select resolve('retry');
select is(claim('c'), 'bad', 'retry delivers it at once');
select advance('5 minutes');
select is(incidents(), 'unanswered', 'silence opens an incident too');
select resolve('skip');
select is(drain('c'), 'next', 'skip lets the key go on');
select earmark.publish_event('bad', 'k', '4');
select claim('c');
select advance('5 minutes');
select drain('c');
select is(incidents(), '', 'an acknowledgement closes the incident');
select earmark.publish_event('bad', 'k', '5');
select claim('c');
select advance('5 minutes');
select earmark.drop_channel('c');
select is(incidents(), '', 'so does dropping the channel');

select finish();
rollback;
