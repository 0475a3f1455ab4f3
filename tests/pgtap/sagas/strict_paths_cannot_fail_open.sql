begin;
set local search_path = saga_test, public;
select no_plan();

create function outcome(more jsonb, input jsonb) returns text language sql as $$
    select start_over(
        input, more || case when more ? 'sleep_until' then '{"name": "x"}' else step('x') end
    );
    select coalesce(story(), '') || incidents();
$$;

select is(outcome(more::jsonb, input::jsonb), expected, more || ' on ' || input)
from (
    values
    ('{"when": "$.input.amount > 1000"}', '{"amount": "5000.00"}', 'x:not_needed'),
    ('{"require": "$.input.amount > 1000"}', '{"amount": "5000.00"}', 'bad_step'),
    ('{"require": "$.input.amount > 1000"}', '{"amount": 5000}', 'x:queued'),
    ('{"require": "$.input.amount > 1000"}', '{"amount": 5, "note": null, "s": "null \" null"}', 'x:not_needed'),
    ('{"require": "$.input.amount > 1000"}', '{}', 'bad_step'),
    ('{"require": "$.input.amount > 1000"}', '{"amount": null}', 'bad_step'),
    ('{"require": "$.input.amount > 1000"}', '{"amount": [5]}', 'bad_step'),
    ('{"require": "$.input.all[*] > 1000"}', '{"all": [5, null]}', 'bad_step'),
    ('{"require": "$.input.amount != null && $.input.amount > 1"}', '{"amount": null}', 'x:not_needed'),
    ('{"require": "$.input.n > 1 && $.input.by == null"}', '{"n": null, "by": null}', 'bad_step'),
    ('{"require": "$.input.n > 1 && $.input.by == null"}', '{"n": 2, "by": null}', 'x:queued'),
    ('{"require": "$.input.n > 1 && $.input.by == null"}', '{"n": 2, "by": {"id": null}}', 'x:not_needed'),
    ('{"require": "$.input.n > 1 && $.input.by != null"}', '{"n": 2, "by": {}}', 'x:queued'),
    ('{"require": "$.input.n == null || $.input.n > 1"}', '{"n": null}', 'x:queued'),
    ('{"require": "null != $.input.n && $.input.n > 1"}', '{"n": null}', 'x:not_needed'),
    ('{"for_each": "$.input.l[*] ? (@.n > 0 && @.s != null)"}', '{"l": [{"n": null, "s": 1}]}', 'bad_step'),
    ('{"for_each": "$.input.l[*] ? (@ != null)"}', '{"l": [null, [null]]}', 'x:queued'),
    ('{"for_each": "$.input.o.keyvalue() ? (@.value != null)"}', '{"a": null, "o": {"x": null, "y": 1}}', 'x:queued'),
    ('{"for_each": "$.input.o.keyvalue() ? (@.value > 0)"}', '{"o": {"x": null, "y": 1}}', 'bad_step'),
    ('{"require": "$.input.n > 1 && $.input.s != \"null\""}', '{"n": null, "s": "x"}', 'bad_step'),
    ('{"require": "$.input.n > 1 && $.input.s != \"null\""}', '{"n": 2, "s": "null", "t": null}', 'x:not_needed'),
    ('{"require": "$.input.n.type() != \"null\" && $.input.n > 1"}', '{"n": null}', 'x:not_needed'),
    ('{"require": "$.input.risky"}', '{"risky": false}', 'x:not_needed'),
    ('{"require": "$.input.risky"}', '{"risky": null}', 'bad_step'),
    ('{"require": "$.input.l[*] ? (@.n > 1)"}', '{"l": [{"n": 1}, {"n": 2}]}', 'x:queued'),
    ('{"require": "$.input.l[*] ? (@.n > 1)"}', '{"l": [{"n": 1}]}', 'x:not_needed'),
    ('{"require": "$.input.l[*] ? (@.n > 1)"}', '{"l": [{"n": 1}, {"n": "2"}]}', 'bad_step'),
    ('{"require": "exists($.input.l[*] ? (@.n > 1))"}', '{"l": [{}]}', 'bad_step'),
    (
        '{"for_each": "$.input.l[*] ? ((@.n + 1) * 2 > 4 && @.s != \")?(\")"}',
        '{"l": [{"n": 2, "s": "", "t": null}]}', 'x:queued'
    ),
    ('{"for_each": "$.input.l[*] ? (@.n > 0)"}', '{"l": [{"n": 1}, {"n": "1"}]}', 'bad_step'),
    ('{"for_each": "$.input.l[*]"}', '{"l": {"n": 1}}', 'bad_step'),
    ('{"for_each": "$.input.l[*]"}', '{}', 'bad_step'),
    ('{"for_each": "$.input.l[*]", "with": {"n": "$.item.n"}}', '{"l": [{"n": 1}, {}]}', 'bad_step'),
    ('{"with": {"n": "$.input.l[*]"}}', '{"l": [1]}', 'x:queued'),
    ('{"with": {"n": "$.input.l[*]"}}', '{"l": [1, 2]}', 'bad_step'),
    ('{"with": {"n": "$.input.l[*]"}}', '{"l": []}', 'bad_step'),
    ('{"sleep_until": "$.input.at"}', '{"at": "2031-01-01T00:00:00"}', 'bad_step'),
    ('{"sleep_until": "$.input.at"}', '{"at": "2031-02-30T00:00:00Z"}', 'bad_step'),
    ('{"sleep_until": "$.input.at"}', '{"at": "9998-12-31T23:59:59Z"}', 'x:sleeping'),
    ('{"sleep_until": "$.input.at"}', '{"at": "9999-12-31T23:59:59Z"}', 'bad_step'),
    ('{"sleep_until": "$.input.at"}', '{"at": 1900000000}', 'bad_step')
) as cases (more, input, expected);

select outcome(
    '{"with": {"a": "$.input.a", "b": "$5", "c": {"d": "$.input.a"}, "e": null, "f": "$.input.f"}}',
    '{"a": 1.50, "f": null}'
);
select
    is(
        p -> 'with', '{"a": 1.50, "b": "$5", "c": {"d": "$.input.a"}, "e": null, "f": null}',
        'only a top-level string that starts with $. is a path'
    )
from payloads() as p;

select outcome('{"with": {"at": "$.input.at.datetime()"}}', '{"at": "a secret"}');
select unalike(detail, '%secret%', 'the incident, which readers see, quotes no value') from earmark.incidents;

create function scene() returns void language sql as $$
    select start_over('{}', step('a'), step('b', '{"with": {"n": "$.input.n"}}'), step('c', '{"pivot": true}'));
    select run();
$$;
select scene();
select is((saga()).waiting_for, 'a person: bad_step on b', 'the saga says that it waits for a person');
select alike(detail, '%its with cannot be read%key "n"%', 'and the incident says why') from earmark.incidents;
select throws_ok($$select resolve('retry')$$, 'MK007', null, 'a retry would read the same');
select resolve('compensate');
select is(run() || ' ' || state() || incidents(), 'undo_a compensated', 'an operator may compensate');

select scene();
select earmark.cancel_saga('s', 'b');
select is(incidents(), '', 'a cancel closes the incident');

select scene();
select resolve('skip');
select is(run('{c}') || ' ' || incidents(), 'c compensation_failing', 'a skipped step has no arguments for its undo');
select resolve('skip');
select is(run() || ' ' || state(), 'undo_a compensated', 'so a person undoes it too');

select start_over('{}', step('a'), step('b', '{"pivot": true, "require": "$.input.n > 1"}'));
select run();
select lives_ok($$select resolve('compensate')$$, 'a bad pivot is unsent');
select start_over('{}', step('a', '{"pivot": true}'), step('b', '{"require": "$.input.n > 1"}'));
select run();
select throws_ok($$select resolve('compensate')$$, 'MK007', null, 'after the pivot it can only be skipped');

select finish();
rollback;
