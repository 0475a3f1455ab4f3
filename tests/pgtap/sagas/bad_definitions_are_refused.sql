begin;
set local search_path = saga_test, public;
select no_plan();

select set_up();
select earmark.create_channel('trade', 'orders');
select throws_like(format('select earmark.define_saga(''s'', %L)', steps), message, message)
from (
    values
    ('{}'::jsonb, 'steps must be an array%'),
    ('[]', 'steps must be an array%'),
    ('[[]]', 'steps[0] must be one step or more%'),
    ('[[[]]]', 'steps[0][0] must be an object%'),
    ('[null]', 'steps[0] must be an object%'),
    ('[{"channel": "p"}]', 'steps[0].name must be a string%'),
    ('[{"name": "a"}]', 'steps[0].channel must be a string%'),
    (jsonb_build_array(step('a'), step('')), 'steps[1].name must be 1 to 128%'),
    (jsonb_build_array(step('a'), step('a')), 'each name in steps must be used once%'),
    (jsonb_build_array(step('a'), step('undo_a')), 'a compensation in steps must be named unlike%'),
    (jsonb_build_array(step('a', '{"pivot": true}'), step('b', '{"pivot": true}')), 'the pivot in steps must%'),
    (jsonb_build_array(jsonb_build_array(step('a', '{"pivot": true}'))), '%pivot must be false in a group%'),
    (
        jsonb_build_array(step('quote'), step('b', '{"when": "$.results.quote.n > 1 && $.results.qoute.ok == true"}')),
        'each result in step "b"''s when must be that of an earlier step, got "qoute"'
    ),
    (jsonb_build_array(step('a', '{"when": "$results.b.ok"}'), step('b')), 'each result in step "a"%got "b"'),
    (
        jsonb_build_array(jsonb_build_array(step('a'), step('c', '{"when": "$.results.a.ok"}'))),
        'each result in step "c"%got "a"'
    ),
    ('[{"name": "a", "signal": true, "timeout": 1, "on_timeout": "fail", "pivot": true}]', '%from the pivot on%'),
    (
        jsonb_build_array(step('a', '{"pivot": true}'), step('b', '{"on_timeout": "fail"}')),
        'step "b"''s on_timeout must be left out from the pivot on%'
    ),
    ('[{"name": "a", "signal": true, "on_timeout": "fail"}]', '%timeout must be given with on_timeout%'),
    ('[{"name": "a", "signal": true, "channel": "p"}]', 'each key of steps[0] must be%"channel"'),
    ('[{"name": "a", "signal": true, "compensation": "b"}]', 'steps[0].channel must be a string%'),
    ('[{"name": "a", "sleep": 1, "sleep_until": "$.input.at"}]', '%sleep_until must be left out beside sleep%'),
    ('[{"name": "a", "sleep": "-1 day"}]', '%sleep must be above 0%'),
    (jsonb_build_array(step('a', '{"for_each": "$.input[*]"}'), step('a[0]')), '%unlike the name of an item%'),
    (jsonb_build_array(step(repeat('a', 123), '{"for_each": "$.input[*]"}')), '%at most 122 characters%'),
    ((select jsonb_agg(step(n::text)) from generate_series(1, 1001) as n), 'steps must be at most 1,000%')
) as cases (steps, message);

select throws_like(format('select earmark.define_saga(''s'', ''[%s]'')', step('a', more)), message, more::text)
from (
    values
    ('{"compensate": "x"}'::jsonb, 'each key of steps[0] must be one of%"compensate"'),
    ('{"channel": "nobody"}', '%channel "nobody" does not exist'),
    ('{"channel": "paper"}', '%channel must be a participant%'),
    ('{"compensation": 5}', '%compensation must be a string%'),
    ('{"pivot": "yes"}', '%pivot must be true or false%'),
    ('{"when": "amount >"}', '%when must be a jsonpath%'),
    ('{"when": ""}', '%when must be a jsonpath%'),
    ('{"when": "$.amount > 1"}', '%when must be a condition on%'),
    ('{"when": "$amount > 1"}', '%when must be a condition on%'),
    ('{"timeout": "soon"}', '%timeout must be an interval%'),
    ('{"timeout": "-1 second"}', '%timeout must be above 0%'),
    ('{"on_timeout": "skip"}', '%on_timeout must be one of incident, fail%'),
    ('{"sleep": 5}', 'each key of steps[0] must be%"channel"'),
    ('{"signal": "yes"}', '%signal must be true or false%'),
    ('{"require": "lax $.input.a"}', '%require must be a strict path%'),
    ('{"require": "$.results.b.ok"}', 'each result in step "a"''s require must be%'),
    ('{"for_each": "$.input.lines"}', '%for_each must be a path that matches each item%'),
    ('{"for_each": "$.input[*]", "pivot": true}', '%for_each must be left out of the pivot%'),
    ('{"for_each": "$.input[*]", "max_parallel": 0}', '%max_parallel must be a whole number%'),
    ('{"max_parallel": 2}', '%max_parallel must be left out without for_each%'),
    ('{"with": [1]}', '%with must be an object%'),
    ('{"with": {"n": "$.item"}}', '%with.n must be a condition on, or a path in, $.input or $.results%'),
    ('{"with": {"n": "$.results.b"}}', 'each result in step "a"''s with must be%'),
    ('{"retry": 3}', '%retry must be an object%'),
    ('{"retry": {"factor": 0.5}}', '%factor must be a number from 1 to 100%'),
    ('{"retry": {"first": 10, "longest": 5}}', '%longest must be at least as long as first%'),
    ('{"retry": {"tries": 5}}', 'each key of steps[0].retry must be%"tries"'),
    ('{"channel": "trade"}', '%with must be an object with account_id, symbol and side%'),
    ('{"channel": "trade", "with": {"account_id": "a", "symbol": "X", "side": "buy", "qty": 1}}', '%"qty"'),
    ('{"channel": "trade", "max_attempts": 3}', 'each key of steps[0] must be%"max_attempts"'),
    ('{"max_attempts": 0}', '%max_attempts must be a whole number%'),
    ('{"max_attempts": 1.5}', '%max_attempts must be a whole number%'),
    ('{"max_attempts": "3"}', '%max_attempts must be a whole number%')
) as cases (more, message);
select is_empty('select * from earmark.saga_definitions', 'nothing was stored');
select is(
    earmark.define_saga('s', jsonb_build_array(step('a', '{"when": "$.input.unit == \"US$\" && $.input.n > 1"}'))), 1,
    'a dollar in a string is no variable'
);
select is(
    earmark.define_saga('t', jsonb_build_array(
        step('say "é"'),
        step('b', jsonb_build_object('when', '$.results."say \"é\"".results.x == "$.results.y"'))
    )), 1,
    'a step''s name is read as the path spells it, and neither a deeper key nor a string is one'
);

select finish();
rollback;
