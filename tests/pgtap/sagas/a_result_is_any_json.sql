begin;
set local search_path = saga_test, public;
select no_plan();

select start_with(step('0'), step('-1'), step('a.b'), step('last'));
select answer('0', 'succeeded', '"text"');
select answer('-1', 'succeeded', 'null');
select answer('a.b', 'succeeded', '[1]');
select is(
    (select payload -> 'results' from earmark.claim_messages('p')),
    '{"0": "text", "-1": null, "a.b": [1]}',
    'each is filed as it is, under its step''s name, whatever that looks like'
);

select finish();
rollback;
