-- An operator's decision is recorded with who made it and why.
begin;
select no_plan();

select test.start();
select test.buy();
select test.fill('f', 101);
select test.correct('unknown', 'c', 1);
select test.go(50);
select test.row_is(
    to_jsonb(earmark.resolve_incident(test.incident('overfill'), ' Dismiss ', 'Typo.')),
    'kind=overfill resolution=dismiss note=Typo. resolved_by=' || session_user,
    'the incident keeps it'
);
select results_eq(
    $$select opened_at, resolved_at from earmark.incidents where kind = 'overfill'$$,
    $$values (test.at(1), test.at(50))$$,
    'with both times'
);
select results_eq(
    $$select acted_by, note from earmark.operator_actions where action = 'resolve_incident'$$,
    $$values (session_user::text collate "default", 'Typo.')$$,
    'and so does the record of actions'
);
select test.incidents_are('unknown_fill', 'it touches no other incident');
select is(count(*), 1::bigint, 'nor its reports') from earmark.held_reports;
select test.writes_nothing($$test.resolve('overfill', 'dismiss')$$, 'a repeat changes nothing');
select test.refuses($$test.resolve('overfill', 'book')$$, 'MK007', 'another decision comes too late');
select test.refuses($$test.resolve('unknown_fill', 'retry')$$, 'MK007', 'a saga''s action does not apply');
select test.fill('unknown', 5);
select test.refuses(
    $$test.resolve('unknown_fill', 'dismiss')$$, 'MK007', 'nor any, once it has closed by itself'
);

select earmark.pause_channel('broker');
select earmark.resume_channel('broker');
select earmark.create_channel('spare', 'venue');
select earmark.drop_channel('spare');
select earmark.adopt_order('ann', 'b', 'XYZ', 'buy', 1, 1);
select set_eq(
    'select action from earmark.operator_actions',
    array[
        'configure', 'set_clock', 'create_channel', 'pause_channel', 'resume_channel', 'drop_channel',
        'adopt_order', 'resolve_incident'
    ],
    'every kind of operator action is recorded'
);

select test.finish();
rollback;
