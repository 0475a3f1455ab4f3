begin;
select plan(21);

create function market.days() returns text language sql as $$
    select string_agg(to_char(s.day, 'DD'), ' ' order by s.day) from earmark.sessions as s where s.calendar = 'C';
$$;

create function market.set(sessions text) returns text language sql
return format('earmark.set_sessions(''C'', %L)', sessions);

create function market.one(day text, opens_at text, closes_at text) returns text language sql
return jsonb_build_array(jsonb_build_object('day', day, 'opens_at', opens_at, 'closes_at', closes_at))::text;

select market.start();
select is(earmark.set_sessions('C', market.sessions('2025-03-03', '2025-03-11')), 7, 'a calendar is loaded');
select test.writes_nothing(market.set(market.sessions('2025-03-03', '2025-03-11')::text), 'a repeat writes nothing');
select is(earmark.set_sessions('C', market.sessions('2025-03-04', '2025-03-07') - 2 - 1), 2, 'a span is replaced');
select is(market.days(), '03 04 07 10 11', 'and the days around it stay');

select test.refuses(market.set(sessions), 'MK001', what)
from (
    values
    ('[]', 'no session'),
    ('{}', 'no array'),
    ('[{"day": "2025-03-05"}]', 'a missing key'),
    (market.one('2025-03-05', null, '2025-03-05T21:00Z'), 'a null'),
    (market.one('2025-03-05', '2025-03-05T09:30', '2025-03-05T16:00'), 'times without an offset'),
    (market.one('2025-02-30', '2025-03-01T14:30Z', '2025-03-01T21:00Z'), 'a day that does not exist'),
    (market.one('today', '2025-03-05T14:30Z', '2025-03-05T21:00Z'), 'a word for a day'),
    (market.one('2025-03-05', '2025-03-05T21:00Z', '2025-03-05T14:30Z'), 'a close before its opening'),
    (market.one('2025-03-05', '2025-03-04T20:00Z', '2025-03-05T21:00Z'), 'an overlap with a stored session'),
    ((market.sessions('2025-03-05', '2025-03-05') || market.sessions('2025-03-05', '2025-03-05'))::text, 'a day twice')
) as refused (sessions, what);

select test.refuses($$earmark.set_instrument('X', 'nowhere')$$, 'MK002', 'an instrument needs a calendar that exists');
select test.row_is(
    to_jsonb(earmark.set_instrument(' x', 'C', 'usd', 0.01, 10)),
    'symbol=X calendar=C currency=USD tick_size=0.01 lot_size=10', 'an instrument is stored'
);
select results_eq(
    $$select subject collate "default", verdict from earmark.health where check_name = 'calendar_ends' order by 1$$,
    $$values ('C', 'warning'), ('NY', 'ok')$$, 'health warns a month before a calendar in use runs out'
);
select test.row_is(to_jsonb(earmark.set_instrument('X')), 'calendar=null currency=null lot_size=null', 'NULL clears');
select is_empty($$select from earmark.health where subject = 'C'$$, 'a calendar out of use is not checked');

select market.finish();
rollback;
