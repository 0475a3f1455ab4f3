-- A run of fills is written together where it can be. Each account here meets one reason why it cannot.
begin;
select plan(5);

select earmark.create_channel('by_set', 'venue');
select earmark.open_account(a.id, 1000, 'by_set')
from unnest(array['plain', 'over', 'short', 'twice', 'dear']) as a (id);
select earmark.deposit_shares(a.account_id, 'opening', 'ACME', 1, 10, '2020-01-01 00:00Z') from earmark.accounts as a;
select earmark.deposit('over', 'enough for the overfill', 1000);
select earmark.place_order(a.account_id, 'o1', 'ACME', 'buy', 100, 10) from earmark.accounts as a;

select results_eq(
    $$
    select b.outcome
    from earmark.batch((
        select jsonb_agg(to_jsonb(f) || '{"call": "report_fill", "order_id": "o1", "executed_at": "2021-01-01T00:00Z"}')
        from (
            values
            ('plain', 'f1', 40, 10, 0), ('over', 'f1', 101, 10, 0), ('short', 'f1', 100, 10, 5),
            ('twice', 'f1', 10, 10, 0), ('dear', 'f1', 10, 11, 0), ('plain', 'f2', 60, 9, 0),
            ('twice', 'f1', 10, 10, 0), ('twice', 'f2', 5, 10, 0)
        ) as f (account_id, fill_id, quantity, price, fee)
    )) as b
    $$,
    array['applied', 'held', 'applied', 'applied', 'applied', 'applied', 'duplicate', 'applied'],
    'each fill gets the single call''s result'
);

select results_eq(
    'select filled_quantity, spent, reserved from earmark.orders order by account_id',
    'values (10.0, 110.0, 900.0), (0, 0, 1000), (100, 940, 0), (100, 1005, 0), (15, 150, 850)',
    'dear, over, plain, short and twice end as their fills imply'
);

select bag_eq(
    $$select account_id || ' ' || kind from earmark.incidents where resolved_at is null$$,
    array['over overfill', 'short shortfall', 'dear contradiction', 'dear shortfall'],
    'the incidents open'
);

select is_empty('select from earmark.messages', 'each fill answers its order''s submit');
select is_empty('select from earmark.check_invariants()', 'the books are right');

select finish();
rollback;
