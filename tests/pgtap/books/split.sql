-- A split changes the number of shares and their price, and nothing that they are worth.
begin;
select no_plan();

select test.start(0);
select books_test.own(10, 150);
select books_test.price(200, 'end_of_day');
select books_test.split(4, 1, 10);
select books_test.position_is('quantity=10 price=200', 'one that is recorded ahead waits for its time');
select test.go(10);
select books_test.position_is(
    'quantity=40 price=50 average_cost=37.5 market_value=2000 unrealized_pnl=500', 'it shows at once, with no sweep'
);
select is(books_test.price_now(), 50.0, 'an earlier price is scaled');
select is((select price from earmark.closes), 200.0, 'the close stays as it was given');
select books_test.sweep();
select books_test.position_is('quantity=40 price=50 average_cost=37.5', 'the sweep changes nothing that shows');
select is(acted_by, session_user::text collate "default", 'the activity names the login that recorded it')
from earmark.activity
where kind = 'split';
select books_test.price(51);
select books_test.position_is('price=51', 'a price of that very time is in the new shares');
select test.writes_nothing('books_test.split(4, 1, 10)', 'a repeat changes nothing');
select test.refuses('books_test.split(5, 1, 10)', 'MK003', 'another ratio conflicts');
select test.refuses('books_test.dividend(1, 10, 9)', 'MK001', 'nothing is paid before its ex_at');
select test.refuses($$books_test.split(0, 1, 10, 'none')$$, 'MK001', 'no shares is no split');
select test.refuses($$books_test.split(2, 1, null, 'never')$$, 'MK001', 'it needs a time');

select test.start(0);
select books_test.own(1, 30);
select earmark.deposit_shares(test.me(), id, books_test.symbol(), 1, 30) from unnest('{second,third}'::text[]) as id;
select books_test.split(1, 3, 10);
select test.go(10);
select books_test.position_is('quantity=1 average_cost=90', 'the position is summed, and then scaled');

select test.start(0);
select books_test.own(10, 3);
select books_test.place('sell', 10, 5);
select books_test.split(1, 3, 10);
select test.go(10);
select books_test.sweep();
select books_test.position_is(
    'quantity=3.333333333333333333 reserved_quantity=3.333333333333333333', 'a sale''s reservation follows the shares'
);
select test.order_is(
    'state=cancel_requested reason=corporate_action quantity=10 reserved_quantity=10',
    'the sale gets a cancel, and keeps its own figures'
);
select test.incidents_are('', 'nothing is short');
select test.go(11);
select earmark.withdraw_shares(test.me(), 'merger', books_test.symbol(), 2, proceeds => 1);
select books_test.position_is('reserved_quantity=1.333333333333333333', 'it is never more than the position');
select earmark.deposit_shares(test.me(), 'more', books_test.symbol(), 5, 1);
select books_test.position_is('reserved_quantity=3.333333333333333333', 'and grows back with it');
select test.cancelled(11, 0);
select books_test.position_is('reserved_quantity=0', 'its end frees the new shares');

select test.start(0);
select books_test.own(10, 3);
select books_test.split(2, 1, 10);
select test.go(10);
select books_test.place('sell', 20, 5);
select test.order_is('state=accepted', 'a call brings its account up first, and an order of that time stays');

select test.start(0);
select books_test.own(10, 3);
select books_test.split(2, 1, 10);
select test.go(10);
select
    is(
        array_agg(b.outcome), '{accepted,rejected}', 'so does a batch'
    )
from earmark.batch((
    select
        jsonb_agg(jsonb_build_object(
            'call', 'place_order', 'account_id', test.me(), 'order_id', n::text, 'symbol', books_test.symbol(),
            'side', 'sell', 'quantity', 20
        ))
    from generate_series(1, 2) as n
)) as b;

select books_test.finish();
rollback;
