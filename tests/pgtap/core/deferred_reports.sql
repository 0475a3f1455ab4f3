-- A worker's deferred reports and its failing polls each show as one incident of the venue, while they last.
begin;
select no_plan();

select test.start();
create function test.defer(report_id text, payload jsonb default '{"quantity": "5"}', error text default 'locked')
returns void language sql as $$
    select earmark.defer_reports(
        'broker', jsonb_build_array(jsonb_build_object('report_id', report_id, 'payload', payload, 'error', error))
    );
$$;
create function test.open_details() returns text language sql as $$
    select string_agg(i.kind || ': ' || i.detail, ', ') from earmark.incidents as i where i.resolved_at is null;
$$;

select test.defer('z', error => null);
select is(test.open_details(), null, 'a wait with no error needs nobody');
select test.defer('a', '{"fee": null}', 'behind');
select test.defer('z', error => 'a trigger');
select test.defer('z', error => null);
select is(string_agg(report_id || ' ' || error, ', ' order by ordinal), 'z a trigger, a behind', 'kept once, in order')
from earmark.deferred_reports;
select matches(test.open_details(), '^deferred_reports: 2 report.* because: a trigger$', 'under one incident');
select test.refuses($$test.defer('z', '{"quantity": "6"}')$$, 'MK003', 'an id stands for one payload');
select test.refuses($$test.defer('n', '{"quantity": 1e9999}')$$, 'MK001', 'a payload has only strings');
select test.refuses($$test.defer(null)$$, 'MK001', 'a report has an id');
select test.refuses($$earmark.defer_reports('broker', '{}')$$, 'MK001', 'reports are an array');
select test.refuses(
    $$earmark.resolve_incident((select max(incident_id) from earmark.incidents), 'dismiss', 'No.')$$,
    'MK007', 'reports that are not booked cannot be dismissed'
);
select earmark.clear_deferred_reports('paper', '{a,z}');
select earmark.clear_deferred_reports('broker', '{z,other}');
select matches(test.open_details(), '^deferred_reports: 1 report.* because: behind$', 'it counts what is left');
select earmark.clear_deferred_reports('broker', '{a}');
select is(test.open_details(), null, 'and closes with the last');

select earmark.set_poll_error('broker', 'timeout');
select earmark.set_poll_error('broker', 'refused');
select matches(test.open_details(), '^poll_failing: [^:]*: refused$', 'a failing poll has its newest error');
select earmark.set_poll_error('broker');
select is(test.open_details(), null, 'until one works');
select earmark.set_poll_error('broker', 'timeout');
select earmark.resolve_incident(max(incident_id), 'dismiss', 'That worker is gone.') from earmark.incidents;
select is(test.open_details(), null, 'or an operator dismisses it');

select test.finish();
rollback;
