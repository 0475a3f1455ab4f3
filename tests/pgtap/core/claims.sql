-- A claim takes the oldest messages of one channel, up to a count, and optionally of one key.
begin;
select no_plan();

select test.start();
select earmark.create_channel('other', 'venue');
select earmark.open_account('bob', 100, 'broker');
select earmark.open_account('cy', 100, 'other');
select earmark.place_order('bob', 'first', 'XYZ', 'buy', 1, 1);
select earmark.place_order('cy', 'elsewhere', 'XYZ', 'buy', 1, 1);
select earmark.place_order('ann', 'second', 'XYZ', 'buy', 1, 1);
select earmark.place_order('bob', 'third', 'XYZ', 'buy', 1, 1);
select earmark.place_order('ann', 'fourth', 'XYZ', 'buy', 1, 1);

select earmark.pause_channel('broker');
select is_empty($$select earmark.claim_messages('broker')$$, 'a paused channel hands out nothing');
select is((earmark.claim_messages('other')).key, 'cy', 'another goes on, with its own messages');
select earmark.resume_channel('broker');
select results_eq(
    $$select payload ->> 'order_id' from earmark.claim_messages('broker', 2)$$,
    array['first', 'second'],
    'resumed, it hands out the oldest'
);
select results_eq(
    $$select payload ->> 'order_id' from earmark.claim_messages('broker', key => 'ann')$$,
    array['fourth'],
    'or those of one key'
);
select results_eq(
    $$select payload ->> 'order_id' from earmark.claim_messages('broker')$$,
    array['third'],
    'and skips what is leased'
);
select test.writes_nothing(
    $$count(*) from earmark.claim_messages('broker')$$, 'an empty claim writes nothing'
);
select earmark.place_order('ann', 'o' || n, 'XYZ', 'buy', 1, 1) from generate_series(1, 101) as n;
select is(count(*), 100::bigint, 'the default count is 100') from earmark.claim_messages('broker');

select test.finish();
rollback;
