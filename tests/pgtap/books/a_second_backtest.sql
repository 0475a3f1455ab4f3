-- Setting the clock back undoes no action on an account that has met it.
begin;
select no_plan();

select test.start(0);
select books_test.own(10, 8);
select books_test.price(10, 'end_of_day');
select books_test.split(2, 1, 10);
select test.go(20);
select books_test.place('sell', 1, 99, 'old');
select earmark.open_account('unused', 0, 'broker');
select earmark.sweep();
select test.go(0);
select earmark.deposit(test.me(), 'more', 3);
select books_test.position_is('quantity=20 price=5', 'its shares and their price stay in step');
select is_empty('select * from earmark.check_leaderboard()', 'as the audit knows');
select is(books_test.price_now(), 10.0, 'the symbol has its earlier price again');
select test.refuses($$books_test.place('sell', 19, 10)$$, 'MK007', 'so the account may not sell new shares at it');
select lives_ok($$select books_test.place('sell', 1, 99, 'old')$$, 'a repeat is still recognised');
select alike(
    (
        select b.detail from earmark.batch(jsonb_build_array(jsonb_build_object(
            'call', 'place_order', 'account_id', test.me(), 'order_id', 'b', 'symbol', books_test.symbol(),
            'side', 'sell', 'quantity', 19
        ))) as b
    ),
    'MK007: %already follow the split%', 'nor may it in a batch'
);
select results_eq(
    $$
        select b.outcome from earmark.batch((
            select jsonb_agg(jsonb_build_object(
                'call', 'place_order', 'account_id', test.me(), 'order_id', 'among' || s.n, 'symbol', s.symbol,
                'side', 'buy', 'quantity', 1, 'limit_price', 1
            ))
            from unnest(array['XYZ', books_test.symbol(), 'XYZ']) with ordinality as s (symbol, n)
        )) as b
    $$,
    array['accepted', 'error', 'accepted'], 'whose other calls stand'
);
select is(
    (select state from earmark.place_order(test.me(), 'c', 'XYZ', 'buy', 1, 1)), 'accepted', 'other symbols trade'
);
select is(
    (select quantity from earmark.deposit_shares('unused', 'shares', books_test.symbol(), 10, 8)), 10.0,
    'an account that has held nothing goes back with the clock'
);
select test.go(10);
select is((
    select quantity from earmark.positions
    where account_id = 'unused'
), 20.0, 'and meets the split in its time');
select lives_ok($$select books_test.place('sell', 19, 5)$$, 'from then on the first account may trade again');

select test.start(0);
select books_test.price(10, 'end_of_day');
select books_test.split(2, 1, 10);
select test.go(20);
select earmark.open_account('player', 100);
select earmark.deposit_shares('player', 'shares', books_test.symbol(), 20, 4);
select earmark.place_order('player', 'left', books_test.symbol(), 'sell', 20, 6);
select paper_test.drain();
select test.go(0);
select paper_test.drain();
select
    test.row_is(
        to_jsonb(o), 'state=cancelled reason=corporate_action filled_quantity=0',
        'a paper order that was left live does not fill at the price of the old shares'
    )
from earmark.orders as o
where o.account_id = 'player';

select books_test.finish();
rollback;
