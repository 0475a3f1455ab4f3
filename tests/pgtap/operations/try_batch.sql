-- try_batch ends as batch does, and also gives the row that each single call returns.
begin;
select no_plan();

select test.set_stage();
create function test.tried_call(name text, arguments jsonb) returns text language sql as $$
    select replace(test.batched_call(name, arguments), 'earmark.batch', 'earmark.try_batch');
$$;

select is_empty(
    $$
        select name, singly.result, tried.result, tried.message
        from test.valid_calls,
            test.attempt(test.single_call(name, arguments), role, 'test.books()') as singly,
            test.attempt(test.batched_call(name, arguments), role) as batched,
            test.attempt(test.tried_call(name, arguments), role, 'test.books()') as tried
        where batchable and (
            singly.watched = tried.watched and tried.result - 'result' = batched.result
            and (tried.result -> 'result')::text = case when name like 'report%' then 'null' else singly.result::text end
        ) is not true
    $$,
    'each function has the same effect, outcome and row, in its own role'
);
select is_empty(
    $$
        select name, tried.result
        from test.valid_calls,
            test.attempt(
                test.tried_call(name, arguments), case role when 'earmark_feed' then 'earmark_venue' else 'earmark_feed' end
            ) as tried
        where batchable and (tried.result ->> 'detail' like '42501%') is not true
    $$,
    'and is refused in another'
);

select results_eq(
    $$
        select ordinal, outcome, case outcome when 'error' then left(detail, 5) end,
            coalesce(result ->> 'available', result ->> 'reserved', result ->> 'price')::numeric
        from earmark.try_batch('[
            {"call": "deposit", "account_id": "bob", "transfer_id": "early", "amount": 1},
            {"call": "open_account", "account_id": "bob", "venue": "broker"},
            {"call": "deposit", "account_id": "bob", "transfer_id": "t", "amount": 100},
            {"call": "place_order", "account_id": "bob", "order_id": "o", "symbol": "X", "side": "buy",
                "quantity": 5, "limit_price": 10},
            {"call": "report_fill", "account_id": "bob", "order_id": "o", "fill_id": "f", "quantity": 2,
                "price": 10, "executed_at": "2030-01-07T15:00:00Z"},
            {"call": "withdraw", "account_id": "bob", "transfer_id": "w", "amount": 51},
            {"call": "cancel_order", "account_id": "bob", "order_id": "o"},
            {"call": "withdraw", "account_id": "bob", "transfer_id": "w", "amount": 49},
            {"call": "set_price", "symbol": " x ", "price": 7},
            {"call": "deposit_shares", "account_id": "bob", "transfer_id": "s", "symbol": "x", "quantity": 1, "price": 1},
            {"call": "set_price", "symbol": "X", "price": 8},
            5
        ]')
    $$,
    $$
        values (1, 'error', 'MK002', null::numeric), (2, 'ok', null, 0), (3, 'ok', null, 100), (4, 'accepted', null, 50),
            (5, 'applied', null, null), (6, 'error', 'MK005', null), (7, 'cancel_requested', null, 30),
            (8, 'ok', null, 1), (9, 'ok', null, 7), (10, 'ok', null, 7), (11, 'ok', null, 8), (12, 'error', 'MK001', null)
    $$,
    'each row is as it stood after its own call, and a call that fails stops no other'
);
select is_empty($$select * from earmark.try_batch('[]')$$, 'no call, no row');
select test.refuses(
    $$earmark.try_batch((select jsonb_agg(n) from generate_series(1, 10001) as n))$$, 'MK006', 'at most 10,000 calls'
);

select test.finish();
rollback;
