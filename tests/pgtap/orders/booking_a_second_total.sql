-- The booked total replaces the first, so its fills are missed like any others, even at the very same time.
begin;
select plan(2);

select earmark.configure('allow_set_clock', 'on');
select earmark.set_clock('2026-01-05 15:00:00Z');
select earmark.create_channel('second_total', 'venue');
select earmark.open_account('total', 2000, 'second_total');
select earmark.place_order('total', 'o1', 'ACME', 'buy', 100, 10);
select earmark.report_cancelled('total', 'o1', earmark.clock(), 0);
select earmark.report_cancelled('total', 'o1', earmark.clock(), 35);
select earmark.resolve_incident(i.incident_id, 'book', 'The venue confirms 35.') from earmark.incidents as i;

select is((select o.reserved from earmark.orders as o), 350.00, 'the missing 35 are reserved again');

select earmark.set_clock('2026-01-05 15:00:30Z');
select earmark.sweep();
select results_eq(
    'select kind collate "default" from earmark.incidents where resolved_at is null',
    array['missing_fills'],
    'and are missed once the window has passed'
);

select finish();
rollback;
