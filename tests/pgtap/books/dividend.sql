-- What was held at ex_at earns a dividend. It is income, and no deposit.
begin;
select no_plan();

select test.start(1000);
select books_test.own(30, 20);
select books_test.price(20);
select books_test.dividend(1, 10, 20);
select test.go(10);
select books_test.price(19);
select books_test.portfolio_is('cash=1000 receivable=30 equity=1600', 'receivable makes up for the fall in price');
select books_test.place('sell', 30, 19);
select test.fill('f', 30, 19, 10);
select test.go(20);
select books_test.portfolio_is('cash=1600 receivable=0 equity=1600', 'a seller at ex_at is still paid, at pay_at');
select test.account_is('income=30 funded=1000 available=1600', 'it is income, and funded is unchanged');
select books_test.position_is('income=30', 'of that position');
select is(
    (
        select sum(amount) from earmark.ledger
        where book = 'available'
    ), 1600.0, 'the ledger has it before it is posted'
);
select is((select available from earmark.withdraw(test.me(), 'all', 1600)), 0.0, 'it can be spent with no sweep');
select isnt((
    select min(entry_id) from earmark.ledger
    where kind = 'dividend'
), null, 'that call has posted it');

select books_test.always(
    $$books_test.place('buy', 30, 10), test.go(30)$$,
    array[$$test.fill('f', 20, 10, 1)$$, 'books_test.dividend(1, 10, 20)', $$test.fill('g', 10, 10, 10)$$],
    '1720; ~ 30 at 10, 0', 'a late fill earns it, unless it was executed at ex_at'
);
select books_test.always(
    $$books_test.place('buy', 30, 10), test.go(30)$$,
    array[$$test.fill('f', 20, 10, 1)$$, 'books_test.dividend(1, 10)', $$test.correct('f', 'bust', 0, at => 25)$$],
    '2000', 'a bust gives it back'
);

select test.start(0);
select books_test.own(10, 10);
select earmark.record_dividend('elsewhere', books_test.symbol(), test.at(1), 1, venue => 'paper');
select earmark.record_dividend('here', books_test.symbol(), test.at(1), 2, venue => 'broker');
select books_test.split(2, 1, 1, 'a split, which sorts first by id');
select test.go(1);
select test.account_is('income=20', 'only its own venue''s counts, and before a split of the same instant');

select books_test.finish();
rollback;
