-- A market buy for so much cash.
begin;
select no_plan();

select test.start(500);
select earmark.place_order(test.me(), 'no', 'XYZ', 'buy', amount => 500);
select test.order_is('state=rejected reason=unsupported', 'a venue must say that it takes amounts', 'no');
select earmark.set_channel('broker', supports => '{amount}');
select earmark.place_order(test.me(), 'more', 'XYZ', 'buy', amount => 500.01);
select is(
    linked_test.story('more'),
    array['Order to buy XYZ for 500.01 rejected: not enough cash is available (500.01 needed, 500.00 available).'],
    'it needs its amount'
);
select earmark.place_order(test.me(), 'a', 'XYZ', 'buy', amount => 500);
select test.order_is('state=accepted quantity=null price_cap=null reserved=500', 'and no margin, and no price');
select is(test.claim(), 'submit_amount', 'it goes out under a kind of its own');
select test.fill('f', 10, 40, fee => 1);
select test.order_is('state=partially_filled quantity=null open_quantity=null reserved=99', 'it holds what is left');
select test.refuses($$test.amend('m', 12)$$, 'MK007', 'it cannot be amended');
select test.refuses($$earmark.place_order(test.me(), 'a', 'XYZ', 'buy', amount => 499)$$, 'MK003', 'it is a term');
select test.cancelled(5, 12);
select test.order_is('state=cancelled reserved=99', 'a missing fill may cost all of that');
select test.fill('g', 2, 41);
select test.order_is('reserved=0 spent=483 released=17 fees=1', 'the rest is free once it has come');

select test.refuses($$earmark.place_order(test.me(), 'x', 'XYZ', 'buy', 1, amount => 5)$$, 'MK001', 'not both');
select test.refuses($$earmark.place_order(test.me(), 'x', 'XYZ', 'buy')$$, 'MK001', 'nor neither');
select test.refuses($$earmark.place_order(test.me(), 'x', 'XYZ', 'sell', amount => 5)$$, 'MK001', 'no sale');
select test.refuses($$earmark.place_order(test.me(), 'x', 'XYZ', 'buy', null, 1, amount => 5)$$, 'MK001', 'no limit');

select results_eq(
    $$select test.in_every_order(
        $s$earmark.place_order(test.me(), 'a', 'XYZ', 'buy', amount => 500), test.claim()$s$,
        array[$f$test.fill('f', 10, 40)$f$, $f$test.fill('g', 2.5, 40)$f$, $f$test.amended('total', 12.5)$f$],
        $o$format('%s %s %s %s', state, quantity, spent, reserved) from test.the_order()$o$
    )$$,
    array['filled 12.5 500.00 0.00'], 'it is filled once the venue has stated its quantity and the fills make that up'
);

select earmark.configure('paper_partial_rate', '0');
select earmark.open_account('player', 500);
select earmark.set_price('XYZ', 40);
select earmark.place_order('player', 'a', 'XYZ', 'buy', amount => 500);
select paper_test.drain();
select test.row_is(to_jsonb(o), 'state=filled quantity=12.5 spent=500', 'all of 500 buys 12.5 at 40 on paper')
from earmark.orders as o
where o.account_id = 'player';

select test.finish();
rollback;
