begin;
set local search_path = saga_test, public;
select no_plan();

select start_with(step('a'), step('b', '{"timeout": "2 minutes"}'));
select answer('a');
select claim();
select advance('9 seconds');
select is(state(), 'running', 'within the lease it is running');
select is(claim(), '', 'and nothing comes again');
select advance('1 second');
select is(state(), 'waiting', 'after a lost lease it is waiting');
select results_eq(
    $$select message_id, attempt from earmark.claim_messages('p')$$, $$values (id('b'), 2)$$,
    'the same message comes again'
);
select advance('109 seconds');
select is(incidents(), '', 'no incident before the timeout');
select advance('1 second');
select is(incidents(), 'unanswered', 'an incident at the timeout');
select results_eq(
    'select state, current_step collate "default", attempt, needs_attention from earmark.sagas',
    $$values ('waiting', 'b', 2, true)$$, 'the view says where it stands'
);
select advance('30 days');
select is(story(), 'a:succeeded b:waiting', 'nothing is ever compensated');
select is(answer('b'), 'applied', 'a late answer counts');
select is(state() || incidents(), 'completed', 'it carries the saga on and closes the incident');

select finish();
rollback;
