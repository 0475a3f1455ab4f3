-- A rename moves a holding, and a delisting sells it.
begin;
select no_plan();

select test.start(0);
select books_test.own(10, 8);
select books_test.own(30, 4, '.N');
select books_test.price(9);
select books_test.place('sell', 5, 9);
select books_test.dividend(1, 5, 20);
select books_test.rename(10);
select test.go(10);
select is(books_test.books(), '0; ~.N 40 at 5, 0', 'the holding joins the one under the new symbol');
select books_test.position_is('reserved_quantity=5 price=9', 'with its reservation and its price', '.N');
select is(books_test.price_now('.N'), 9.0, 'the new symbol has the earlier price');
select is(books_test.price_now(), null, 'and the old one has none');
select test.fill('f', 2, 9, 11);
select is(books_test.books(), '18; ~.N 38 at 5, 8', 'a later fill of an earlier order is in the new symbol');
select is(
    (
        select symbol from earmark.activity
        where reference = 'f'
    ), books_test.symbol('.N'
    ), 'in the activity too'
);
select books_test.price(7, suffix => '.N');
select books_test.price(100);
select results_eq(
    $$select books_test.price_now('.N'), books_test.price_now()$$, 'values (7::numeric, 100::numeric)',
    'each has its own price once one is dated later'
);
select test.go(20);
select books_test.position_is('income=10 reserved_quantity=3', 'a dividend that was owed follows it', '.N');
select earmark.deposit_shares(test.me(), id, books_test.symbol('.N'), 1, 5) from unnest('{t,u}'::text[]) as id;
select books_test.position_is('quantity=40 average_cost=5 realized_pnl=8', 'later trades build on it', '.N');

select test.start(0);
select books_test.price(30, suffix => '.N');
select test.go(1);
select books_test.price(10);
select books_test.rename(10);
select earmark.record_rename(books_test.id('on'), books_test.symbol('.N'), books_test.symbol('.O'), test.at(20));
select test.go(10);
select is(books_test.price_now('.N'), 30.0, 'a symbol that is joined keeps its own price, even an older one');
select test.go(20);
select is(books_test.price_now('.O'), 30.0, 'and takes that one along when it is renamed in turn');

select books_test.always(
    $$books_test.own(10, 8), books_test.place('sell', 10, 9), test.go(20)$$,
    array[$$test.fill('f', 4, 9, 1)$$, 'books_test.rename(10)', $$test.fill('g', 1, 10, 11)$$],
    '2046; ~.N 5 at 8, 6', 'a rename is the same in any order of arrival'
);

select test.start(0);
select books_test.own(10, 8);
select books_test.price(9);
select books_test.place('sell', 10, 9);
select books_test.delist(3, 10);
select test.go(10);
select is(books_test.books(), '30; ~ 0 at 0, -50', 'a delisting sells the holding, reserved shares too');
select is(books_test.price_now(), null, 'no earlier price counts');
select books_test.sweep();
select test.order_is('state=cancel_requested reason=corporate_action', 'the sale gets a cancel');
select test.incidents_are('', 'and is not short meanwhile');
select test.fill('f', 4, 9, 9);
select is(books_test.books(), '54; ~ 0 at 0, -26', 'a late fill leaves less to be sold');
select test.account_is('income=0', 'its cash is no income');
select books_test.price(2);
select is(books_test.price_now(), 2.0, 'a price that is dated later counts');

select books_test.finish();
rollback;
