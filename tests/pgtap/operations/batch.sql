-- A batch ends as the single calls would, and a call that fails stops no other.
begin;
select no_plan();

select test.set_stage();
select is_empty(
    $$
        select name, singly.watched, batched.watched
        from test.valid_calls,
            test.attempt(test.single_call(name, arguments), watch => 'test.books()') as singly,
            test.attempt(test.batched_call(name, arguments), watch => 'test.books()') as batched
        where batchable and (
            singly.watched = batched.watched and singly.watched <> test.books()::text
            and batched.result ->> 'outcome' = coalesce(
                singly.result ->> 'state', case when name like 'report%' then singly.result #>> '{}' else 'ok' end
            )
        ) is not true
    $$,
    'each function has the same effect and the same outcome in a batch'
);

select results_eq(
    $$
        select ordinal, outcome, case outcome when 'error' then left(detail, 5) end from earmark.batch('[
            {"call": "deposit", "account_id": "bob", "transfer_id": "early", "amount": 1},
            {"call": "open_account", "account_id": "bob", "cash": null, "venue": "broker"},
            {"call": "deposit", "account_id": "bob", "transfer_id": "t", "amount": "100.000000000000000001"},
            {"call": "place_order", "account_id": "bob", "order_id": "o", "symbol": "X", "side": "buy",
                "quantity": 5, "limit_price": "1e1"},
            {"call": "report_fill", "account_id": "bob", "order_id": "o", "fill_id": "f", "quantity": 2,
                "price": 10, "executed_at": "2030-01-07T10:00:00-05:00"},
            {"call": "withdraw", "account_id": "bob", "transfer_id": "w", "amount": 51},
            {"call": "cancel_order", "account_id": "bob", "order_id": "o", "expected_version": "1"},
            {"call": "amend_order", "account_id": "bob", "order_id": "o", "amend_id": "m", "quantity": 4,
                "expected_version": 1},
            {"call": "report_fill", "account_id": "bob", "order_id": "o", "fill_id": "f", "quantity": 2,
                "price": 10, "executed_at": "2030-01-07T15:00:00Z"},
            {"call": "withdraw", "account_id": "bob", "transfer_id": "w", "amount": 50},
            {"call": "deposit", "account_id": "bob", "transfer_id": "t", "amount": 100}
        ]')
    $$,
    $$
        values (1, 'error', 'MK002'), (2, 'ok', null), (3, 'ok', null), (4, 'accepted', null), (5, 'applied', null),
            (6, 'error', 'MK005'), (7, 'error', 'MK004'), (8, 'error', 'MK004'), (9, 'duplicate', null),
            (10, 'ok', null), (11, 'error', 'MK003')
    $$,
    'calls run in order, each seeing those before it'
);
select test.row_is(to_jsonb(a), 'available=0.000000000000000001 reserved=30 spent=20', 'each took effect once, exactly')
from earmark.accounts as a
where a.account_id = 'bob';

select test.finish();
rollback;
