-- What lies on a limit is taken, and what lies past it is refused.
begin;
select no_plan();

create function test.nested(levels integer) returns jsonb language sql as $$
    select (repeat('{"a":', levels) || '1' || repeat('}', levels))::jsonb;
$$;

create function test.place_with(id text, options jsonb) returns text language sql as $$
    select state from earmark.place_order('ann', id, 'XYZ', 'buy', 1, 1, venue_options => options);
$$;

select test.start();
select is(
    length((earmark.open_account(repeat('é', 128))).account_id),
    128,
    'an id may have 128 characters, not bytes'
);
select is((earmark.open_account('%s''; --\')).account_id, '%s''; --\', 'and is only ever text');
select test.buy();
select is(
    earmark.report_fill('ann', 'a', 'f', 1, 1, test.at(86400)), 'applied', 'a report may be a day ahead'
);
select is(test.place_with('deep', test.nested(64)), 'accepted', 'a payload may be 64 levels deep');
select test.refuses($$test.place_with('deeper', test.nested(65))$$, 'MK006', 'and no more');
select test.refuses(
    $$earmark.publish_event('t', 'k', 'e', (repeat('[', 65) || repeat(']', 65))::jsonb)$$, 'MK006',
    'however few bytes its levels take'
);
select is(
    test.place_with('large', jsonb_build_object('a', repeat('x', 1048500))), 'accepted', 'it may have 1 MiB'
);
select test.refuses(
    $$test.place_with('larger', jsonb_build_object('a', repeat('x', 1048577)))$$, 'MK006', 'and no more'
);
select is(test.place_with('vast', '{"a": [1e308, 5e-324, 0]}'), 'accepted', 'it may hold any double');
select test.refuses($$test.place_with('vaster', '{"a": [1e100000]}')$$, 'MK006', 'but no number of 100,000 digits');
select test.refuses($$earmark.amend_order('ann', 'a', 'm')$$, 'MK001', 'an amendment must change something');
select test.refuses(
    $$earmark.set_price('XYZ', 1, test.at(0), valid_until => test.at(-1))$$,
    'MK001',
    'a price cannot end before it begins'
);
select test.refuses(
    $$earmark.report_fill('ann', 'a', 'g', 1, 1, test.at(0), null)$$, 'MK001', 'null is not a default'
);
select test.refuses($$earmark.schedule_sweep('0 seconds')$$, 'MK001', 'a cadence is above 0');

select test.finish();
rollback;
