-- A report that cannot be read is kept whole, under an incident of its own, until an operator dismisses it.
begin;
select no_plan();

select test.start();
select is(earmark.report_unreadable('broker', 'r1', '{"qty": "ten"}', e'not a\nnumber'), 'held', 'it is held');
select results_eq(
    $$
        select r.venue || '', r.report_id || '', r.payload, r.error, r.dismissed_at, i.kind || '', i.account_id
        from earmark.unreadable_reports as r inner join earmark.incidents as i using (incident_id)
    $$,
    $$
        values (
            'broker' collate "C", 'r1' collate "C", '{"qty": "ten"}'::jsonb, 'not a number', null::timestamptz,
            'unreadable_report' collate "C", null::text collate "C"
        )
    $$,
    'whole, with its incident'
);
select is(
    earmark.report_unreadable('broker', 'r1', '{"qty":"ten"}', 'other words'), 'duplicate',
    'a repeat is known, whatever its error'
);
select is(earmark.report_unreadable('broker', 'r1', '{"qty": "six"}', null), 'held', 'other content is kept too');
select is(earmark.report_unreadable('paper', 'r1', '{"qty": "ten"}', 'x'), 'held', 'and so is another venue''s');
select is(count(distinct incident_id), 3::bigint, 'each has an incident') from earmark.unreadable_reports;

select test.refuses(
    $$earmark.resolve_incident((select min(incident_id) from earmark.unreadable_reports), 'book', 'Try.')$$,
    'MK007', 'it cannot be booked'
);
select earmark.resolve_incident(min(incident_id), 'dismiss', 'Booked by hand.') from earmark.unreadable_reports;
select is(array_agg(dismissed_at is null order by incident_id), '{f,t,t}', 'dismissed, it is kept; the others stay')
from earmark.unreadable_reports;
select is(earmark.report_unreadable('broker', 'r1', '{"qty": "ten"}', 'x'), 'duplicate', 'its repeat');
select is(count(*), 2::bigint, 'opens nothing') from earmark.incidents
where resolved_at is null;

select earmark.create_channel('stock', 'participant');
select test.refuses($$earmark.report_unreadable('stock', 'r', '{}', 'x')$$, 'MK001', 'only a venue reports');
select test.refuses($$earmark.report_unreadable('nobody', 'r', '{}', 'x')$$, 'MK002', 'and one that exists');
select test.refuses($$earmark.report_unreadable('broker', 'r', '[1e9999]', 'x')$$, 'MK006', 'payloads have limits');

select test.finish();
rollback;
