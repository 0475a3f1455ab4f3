begin;
set local search_path = saga_test, public;
select no_plan();

create function scene() returns uuid language sql as $$
    select start_over('{}', step('book'), step('pay'));
    select claim();
    select earmark.cancel_saga('s', 'b');
    select id('book');
$$;

select scene();
select run();
select is(answer('book'), 'applied', 'a call that outlasts its compensation is recorded');
select is(state() || ' ' || incidents(), 'compensated late_success', 'and a person is told that it may stand');
select alike(i.detail, '%' || m.idempotency_key || '%', 'with its key')
from earmark.incidents as i, earmark.saga_messages as m
where m.kind = 'book';
select resolve('dismiss');
select is(answer('book'), 'duplicate', 'its repeat');
select is(incidents(), '', 'opens nothing');

select scene();
select claim();
select answer('book');
select is(incidents(), 'late_success', 'a compensation that is only claimed may have come first too');
select scene();
select answer('book');
select is(incidents(), '', 'one that is unclaimed will come after');
select scene();
select run();
select answer('book', 'failed');
select is(incidents(), '', 'a late failure left nothing');
select scene();
select run();
select earmark.reply(id('book'), 'succeeded', fenced => true);
select is(incidents(), '', 'an inbox kept a fenced answer in order');
select scene();
select run();
select earmark.reply_all(
    jsonb_build_array(jsonb_build_object('message_id', id('book'), 'outcome', 'succeeded', 'fenced', true))
);
select is(incidents(), '', 'through reply_all too');
select scene();
select advance('5 minutes');
select resolve('skip');
select earmark.reply(id('book'), 'succeeded', fenced => true);
select is(state() || ' ' || incidents(), 'compensated late_success', 'but no inbox has seen what a person undid');
select scene();
select answer('undo_book', 'failed');
select answer('book');
select is(incidents(), 'late_success', 'a compensation that has failed has left too');

select start_over('[1, 2, 3]', step('book', '{"for_each": "$.input[*]"}'));
select claim();
select earmark.cancel_saga('s', 'b');
select answer('undo_book');
create function succeed(item text) returns text language sql as $$
    select earmark.reply(message_id, 'succeeded') from earmark.saga_messages where step = item and kind = 'book';
$$;
select succeed('book[1]');
select is(incidents(), '', 'an item goes by its own compensation');
select succeed('book[2]');
select is(incidents(), 'late_success', 'while the saga lives');
select run();
select succeed('book[0]');
select is(state() || ' ' || incidents(), 'compensated late_success late_success', 'and after its end');

-- By sha256sum, of ["s", "b", "book", "forward", 0] and so on, with the 7th and the 9th byte made 80.
select start_over('{}', step('book'), step('pay'));
select is(p ->> 'idempotency_key', '15be79b6-1cb2-8040-8086-449a28b30c52', 'a key is fixed for all releases')
from payloads() as p;
select answer('book');
select answer('pay', 'failed', '{"code": "declined"}');
select results_eq(
    $$select p ->> 'idempotency_key', p ->> 'undoes', p #>> '{failure,result,code}' from payloads() as p$$,
    $$values ('865c6a02-da37-8044-80c4-42b241097231', '15be79b6-1cb2-8040-8086-449a28b30c52', 'declined')$$,
    'a compensation has a key of its own, its step''s, and the failed answer''s result'
);
select advance('1 minute');
select is(p ->> 'idempotency_key', '865c6a02-da37-8044-80c4-42b241097231', 'each delivery has the same')
from payloads() as p;
select answer('undo_book', 'failed');
select advance('1 minute');
select is(p ->> 'idempotency_key', 'e43b3e72-1406-80dc-801d-14ee5e1e15c7', 'a failed answer makes a new one')
from payloads() as p;
select earmark.start_saga('s', 'a "b" \ é');
select is(p ->> 'idempotency_key', '7ca4c3b6-a24a-80e2-8060-f191c26931ac', 'the array is JSON, in UTF-8')
from payloads() as p;

select finish();
rollback;
