-- Every bad argument gets its SQLSTATE, a message that names it, and a hint, and changes nothing.
begin;
select no_plan();

select test.set_stage();
create temporary table calls as table test.valid_calls;

create temporary table arguments as
select
    c.name,
    c.batchable,
    c.arguments,
    a.argument,
    format_type(a.type, null) as type,
    a.ordinal <= p.pronargs - p.pronargdefaults as required
from calls as c
inner join pg_proc as p on c.name = p.proname and p.pronamespace = 'earmark'::regnamespace
cross join lateral unnest(p.proargnames, p.proargtypes::oid[]) with ordinality as a (argument, type, ordinal)
where c.arguments ? a.argument;

create function test.bad_values(name text, argument text, type text, required boolean)
returns table (code text, value text) language sql as $$
    select kinds.code, unnest(kinds.bad)
    from (
        values
        ('MK001', array[null], required and argument not in ('error', 'at')),
        (
            'MK001', array['', repeat('x', 129), e'a\tb', e'a\x1b[2Jb', e'a\x7fb', e'a\u0085b'],
            type = 'text' and argument ~ '_id$|^(symbol|channel|venue|ref|key)$'
        ),
        ('MK001', array['  '], argument in ('symbol', 'note')),
        (
            'MK001', array['', 'sideways'],
            type = 'text' and argument in ('side', 'kind', 'time_in_force', 'action', 'name', 'value', 'fills_at')
        ),
        (
            'MK001', array['NaN', 'Infinity', '-Infinity', '1000000000000000', '0.0000000000000000001'],
            type = 'numeric'
        ),
        ('MK001', array['-5'], type = 'numeric' and argument <> 'fee'),
        ('MK001', array['-1000000000000000', '-0.0000000000000000001'], type = 'numeric'),
        (
            'MK001', array['0'],
            type = 'numeric' and argument not in ('cash', 'fee', 'filled_quantity', 'proceeds')
            and (name, argument) not in (
                ('report_correction', 'quantity'), ('deposit_shares', 'price'), ('set_limit', 'value'),
                ('record_delisting', 'amount')
            )
        ),
        ('MK001', array['0', '-1'], argument in ('request', 'max_count')),
        ('MK001', array['00:00:00', '-00:00:01'], type = 'interval'),
        ('MK001', array['infinity', '-infinity'], type like 'timestamp%'),
        (
            'MK001', array['2030-01-08T15:00:02Z'],
            type like 'timestamp%' and argument not in ('expires_at', 'valid_until', 'at')
            and name !~ '^record_(split|dividend|rename|delisting)$|^set_price$'
        ),
        ('MK001', array['[1]'], type = 'jsonb' and argument <> 'payload'),
        ('MK002', array['nobody'], argument = 'account_id' and name <> 'open_account'),
        ('MK002', array['nothing'], argument = 'order_id' and name in ('cancel_order', 'amend_order', 'close_order')),
        ('MK002', array['nowhere'], argument in ('channel', 'venue') and name !~ '^create_'),
        ('MK002', array['-7'], argument = 'incident_id')
    ) as kinds (code, bad, applies)
    where kinds.applies;
$$;

create temporary table cases as
select
    a.name,
    a.batchable,
    a.argument,
    b.code,
    b.value,
    a.arguments || jsonb_build_object(a.argument, b.value) as spoiled,
    format('%s(%s => %s)', a.name, a.argument, to_jsonb(left(b.value, 20))) as label
from arguments as a
cross join lateral test.bad_values(a.name, a.argument, a.type, a.required) as b;

select is(t.code, 'ok', c.name || ' is valid until it is spoiled')
from calls as c
cross join lateral test.attempt(test.single_call(c.name, c.arguments)) as t;

create temporary table singly as
select
    c.label,
    c.code as expected,
    c.argument,
    c.value,
    t.code,
    t.message,
    t.hint
from cases as c
cross join lateral test.attempt(test.single_call(c.name, c.spoiled)) as t;

select cmp_ok(count(*), '>', 600::bigint, 'there are cases to try') from singly;
select is_empty('select label, code, message from singly where code <> expected', 'each gets its SQLSTATE');
select is_empty(
    'select label, message from singly where strpos(message, argument) = 0', 'the message names it'
);
select is_empty(
    $$select label, message from singly where value ~ '^[-.\w]{1,30}$' and strpos(message, value) = 0$$,
    'and its value'
);
select is_empty($$select label, message from singly where message ~ '[\x01-\x1f\x7f-\x9f]'$$, 'harmlessly');
select is_empty($$select label from singly where coalesce(hint, '') = ''$$, 'there is a hint');

create temporary table untouched as select test.snapshot();
create temporary table batched as
select
    c.label,
    c.code,
    c.argument,
    b.outcome,
    b.detail
from cases as c
cross join lateral earmark.batch(jsonb_build_array(c.spoiled || jsonb_build_object('call', c.name))) as b
where c.batchable;

select is_empty(
    $$
        select * from batched where (outcome = 'error' and detail like code || '%' || argument || '%') is
        not true
    $$,
    'in a batch each is an error, with its SQLSTATE and its name'
);
select results_eq('select test.snapshot()', 'table untouched', 'and changes nothing');

select test.finish();
rollback;
