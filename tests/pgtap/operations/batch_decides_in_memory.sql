-- A batch decides its calls before it writes them. Each call must still see all that those before it did.
begin;
select no_plan();

create function test.outcomes(calls jsonb) returns text language sql as $$
    select string_agg(b.outcome, ' ' order by b.ordinal)
    from earmark.batch((
        select jsonb_agg(jsonb_build_object('account_id', test.me(), 'order_id', 'a') || c)
        from jsonb_array_elements(calls) as c
    )) as b;
$$;

create function test.place(more jsonb default '{}') returns jsonb language sql as $$
    select '{"call": "place_order", "symbol": "X", "side": "buy", "quantity": 100, "limit_price": 10}' || more;
$$;

create function test.filled(id text, quantity numeric, more jsonb default '{}') returns jsonb language sql as $$
    select jsonb_build_object(
        'call', 'report_fill', 'fill_id', id, 'quantity', quantity, 'price', 10, 'executed_at', earmark.clock()
    ) || more;
$$;

select test.start(1500);
select is(
    test.outcomes(jsonb_build_array(test.place(), test.place('{"order_id": "b"}'), test.place())),
    'accepted rejected accepted',
    'the second order finds the cash reserved, and the third is the first again'
);
select is(test.claim(), 'submit', 'one submit is sent');

select test.start();
select is(
    test.outcomes(jsonb_build_array(
        test.place(), test.filled('f', 30), test.filled('f', 30), test.filled('e', 30),
        test.place('{"order_id": "b", "side": "sell", "quantity": 50}'),
        test.place('{"order_id": "c", "side": "sell", "quantity": 11}'), test.filled('g', 41)
    )),
    'accepted applied duplicate applied accepted rejected held',
    'a fill is known again, its shares can be sold once, and the next has only the rest of the order'
);
select is(test.claim(), 'submit', 'only the sale is sent: the buy''s submit is answered');
select is_empty('select from earmark.check_invariants()', 'the books are right');

select test.start();
select is(
    test.outcomes(jsonb_build_array(test.place(), '{"call": "cancel_order"}'::jsonb)),
    'accepted cancelled',
    'an order that is not even written yet has never left'
);
select is(test.claim(), '', 'and nothing is sent');

select test.start();
select is(
    test.outcomes(jsonb_build_array(
        test.place(), test.filled('f', 60),
        jsonb_build_object('call', 'report_cancelled', 'effective_at', earmark.clock() - interval '1 second')
    )),
    'accepted applied applied',
    'a cancel is dated before a fill of the same batch'
);
select test.incidents_are('contradiction', 'which is noticed');

select test.finish();
rollback;
