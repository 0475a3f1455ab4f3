-- Fills that cost more than an order's amount are booked, and are a contradiction.
begin;
select no_plan();

create function test.spend() returns void language sql as $$
    select earmark.set_channel('broker', supports => '{amount}');
    select earmark.place_order(test.me(), 'a', 'XYZ', 'buy', amount => 500);
    select test.claim();
$$;

select test.start();
select test.spend();
select test.fill('f', 10, 50.001);
select test.incidents_are('', 'a cent may be rounding');
select test.fill('g', 1, 50, fee => 1);
select test.order_is('spent=551.01 reserved=0', 'a fill past the amount is booked');
select is(
    (
        select detail from earmark.incidents
        where incident_id = test.incident('contradiction')
    ),
    'Its fills have cost 551.01 with their fees, and the order was for 500.00.', 'and opens an incident'
);
select test.correct('g', 'bust', 0);
select test.incidents_are('', 'which a bust closes');
select test.correct('f', 'fee', 10, 50, fee => 2);
select test.incidents_are('contradiction', 'the amount includes the fees');
select test.resolve('contradiction', 'book');
select test.amended('total', 11);
select test.incidents_are('', 'an operator may accept the cost');
select is_empty('select * from earmark.check_invariants()', 'as the audit knows');
select test.fill('h', 1, 50);
select test.incidents_are('contradiction', 'but not that of a later fill');

select test.start();
select test.spend();
select earmark.batch(jsonb_build_array(jsonb_build_object(
    'call', 'report_fill', 'account_id', test.me(), 'order_id', 'a', 'fill_id', 'f', 'quantity', 10, 'price', 51,
    'executed_at', test.at(0)
)));
select test.incidents_are('contradiction', 'in a batch too');

select
    results_eq(
        format(
            $$select test.in_every_order('test.spend()', %L, 'needs_attention from test.the_order()')$$,
            array[
                $$test.fill('f', 6, 50)$$, $$test.fill('g', 6, 50)$$, $$test.amended('total', 12)$$,
                format($$test.correct('g', 'c', 6, %s)$$, cases.price)
            ]
        ),
        array[cases.is_open], 'only the final cost counts, in any order of arrival'
    )
from (values (30, 'false'), (40, 'true')) as cases (price, is_open);

select test.finish();
rollback;
