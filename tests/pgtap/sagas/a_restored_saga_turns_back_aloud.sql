begin;
set local search_path = saga_test, public;
select no_plan();

create function restore_and_cancel() returns void language sql as $$
    select earmark.pause_after_restore('a drill');
    select earmark.resume_channel('p');
    select earmark.cancel_saga('s', 'b');
$$;

select start_over('{}', step('a'), step('b'));
select restore_and_cancel();
select is(
    run() || ' ' || state() || ' ' || incidents(), 'undo_a compensated late_success',
    'the original may have done a step that the copy never reached'
);
select alike(detail, '%may have done b.%', 'and the incident names it') from earmark.incidents;
select resolve('dismiss');
select is(incidents(), '', 'an operator dismisses it');

select start_over('{}', step('a'));
select restore_and_cancel();
select is(run() || ' ' || state() || incidents(), 'undo_a compensated', 'with every step undone, nothing is in doubt');

select start_over('{}', '{"name": "nap", "sleep": 60}', step('a'));
select earmark.pause_after_restore('a drill');
select advance('60 seconds');
select earmark.cancel_saga('s', 'b');
select is(state() || ' ' || incidents(), 'compensated late_success', 'a step that the copy never gave out is in doubt');

select finish();
rollback;
