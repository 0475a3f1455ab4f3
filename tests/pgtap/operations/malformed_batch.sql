-- What is no call is an error that names the cause, and a batch has a limit.
begin;
select no_plan();

select test.start();
select test.buy();
select matches(b.outcome || ' ' || b.detail, '^error MK001.*' || bad.cause, bad.call)
from (
    values
    ('7', 'object'),
    ('null', 'object'),
    ('["deposit"]', 'object'),
    ('{}', 'call'),
    ('{"call": "sweep"}', 'sweep'),
    ('{"call": "version(); select 1"}', 'call'),
    ('{"call": "open_account", "account_id": "bob", "csah": 5}', 'csah'),
    ('{"call": "open_account", "account_id": {"id": 1}}', 'account_id'),
    ('{"call": "open_account", "account_id": "bob", "cash": "1,000"}', 'cash'),
    ('{"call": "open_account", "account_id": "bob", "cash": true}', 'cash'),
    ('{"call": "open_account", "account_id": "bob", "cash": "1e999999"}', 'cash'),
    ('{"call": "cancel_order", "account_id": "ann", "order_id": "a", "expected_version": 1.5}', 'version'),
    ('{"call": "set_price", "symbol": "X"}', 'price'),
    ('{"call": "set_price", "symbol": "X", "price": 1, "as_of": "yesterday"}', 'as_of'),
    ('{"call": "set_price", "symbol": "X", "price": 1, "as_of": "2030-01-01 10:00"}', 'as_of'),
    ('{"call": "set_price", "symbol": "X", "price": 1, "as_of": "2029-02-30T10:00Z"}', '2029-02-30')
) as bad (call, cause)
cross join lateral earmark.batch(('[' || bad.call || ']')::jsonb) as b;

select is_empty($$select earmark.batch('[]')$$, 'no calls, no rows');
select test.refuses($$earmark.batch('{}')$$, 'MK001', 'a batch is an array');
select test.refuses('earmark.batch(null)', 'MK001', 'and not null');

create function test.prices(count integer) returns jsonb language sql as $$
    select jsonb_agg(jsonb_build_object('call', 'set_price', 'symbol', 'S' || n, 'price', 1))
    from generate_series(1, count) as n;
$$;
select test.refuses('earmark.batch(test.prices(10001))', 'MK006', 'of at most 10,000 calls');
select is(count(*), 10000::bigint, 'which it does take')
from earmark.batch(test.prices(10000))
where outcome = 'ok';

select test.finish();
rollback;
