-- Numbers are exact, a product is cut and never rounded up, and views show no idle zeros.
begin;
select no_plan();

select test.start(1);
select test.buy(0.000000000000000003, 0.5);
select test.order_is('reserved=0.000000000000000001', 'a budget is cut to 18 decimals');
select test.fill('f' || n, 0.000000000000000001, 0.5) from generate_series(1, 3) as n;
select test.order_is('state=filled spent=0', 'so the parts never cost more than the whole');

select test.start(999999999999999.999999999999999999);
select test.buy(999999999999999, 999999999999999);
select test.order_is('reason=insufficient_funds', 'the largest numbers overflow nothing');
select test.account_is('available=999999999999999.999999999999999999', 'and lose no digit');

select test.start(2000.000000);
select test.buy(100.000, 10.5000);
select test.fill('f', 0.500, 10.12500);
select test.fill('g', 0.50, 10.1250);
select results_eq(
    'select (o).quantity::text, (o).filled_quantity::text, (o).open_quantity::text from test.the_order() as o',
    $$values ('100', '1', '99')$$,
    'quantities have no trailing zeros'
);
select is_empty(
    $$
        select * from (
            select to_jsonb(v) from earmark.accounts as v union all select to_jsonb(v) from earmark.orders as v
            union all select to_jsonb(v) from earmark.fills as v union all select to_jsonb(v) from earmark.ledger as v
            union all select to_jsonb(v) from earmark.positions as v
            union all select to_jsonb(v) from earmark.portfolios as v
        ) as shown (row), jsonb_each(row)
        where jsonb_typeof(value) = 'number' and value::text ~ '\.\d\d+0$|\.\d{19}'
    $$,
    'no view shows trailing zeros beyond cents, or more than 18 decimals'
);

select test.finish();
rollback;
