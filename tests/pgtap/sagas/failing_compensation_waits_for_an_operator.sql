begin;
set local search_path = saga_test, public;
select no_plan();

select start_with(step('a'), step('b', '{"max_attempts": 2}'), step('c'));
select is(run('{c,undo_b}'), 'a b c undo_b', 'a failed compensation waits out its backoff');
select is(earmark.reply(id('c'), 'failed'), 'duplicate', 'an error''s text is not content');
select ok((saga()).next_retry_at > earmark.clock(), 'the view says until when');
select advance('2 seconds');
select is(run('{undo_b}'), 'undo_b', 'it is sent again');
select is(
    (
        select count(distinct message_id) from earmark.saga_messages
        where kind = 'undo_b'
    ), 2::bigint, 'as a new message'
);
select advance('1 hour');
select is(claim(), '', 'but only max_attempts times');
select is(state() || ' ' || incidents(), 'compensating compensation_failing', 'it is never reported as undone');
select matches(
    (select detail from earmark.incidents),
    '^Saga s "b": compensation undo_b of step b has failed 2 time.* channel p. Last error: it broke',
    'the incident says what is left to do'
);
select throws_ok($$select resolve('compensate')$$, 'MK007', null, 'it is compensating already');
select resolve('retry');
select run('{undo_b}');
select advance('2 seconds');
select run('{undo_b}');
select is(incidents(), 'compensation_failing', 'a retry that fails as often opens another');
select is((
    select attempts from earmark.saga_steps
    where kind = 'undo_b'
), 4, 'all attempts are counted');
select resolve('skip');
select is(run(), 'undo_a', 'skip goes on to the step before');
select is(state() || incidents(), 'compensated', 'and ends it');

select finish();
rollback;
