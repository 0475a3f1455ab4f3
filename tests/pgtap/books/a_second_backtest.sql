-- Setting the clock back undoes no action on an account that has met it.
begin;
select no_plan();

select test.start(0);
select books_test.own(10, 8);
select books_test.price(10, 'end_of_day');
select books_test.split(2, 1, 10);
select test.go(20);
select earmark.open_account('unused', 0, 'broker');
select earmark.sweep();
select test.go(0);
select earmark.deposit(test.me(), 'more', 1);
select books_test.position_is('quantity=20 price=5', 'its shares and their price stay in step');
select is_empty('select * from earmark.check_leaderboard()', 'as the audit knows');
select is(books_test.price_now(), 10.0, 'the symbol has its earlier price again');
select is(
    (select quantity from earmark.deposit_shares('unused', 'shares', books_test.symbol(), 10, 8)), 10.0,
    'an account that has held nothing goes back with the clock'
);
select test.go(10);
select is((
    select quantity from earmark.positions
    where account_id = 'unused'
), 20.0, 'and meets the split in its time');

select books_test.finish();
rollback;
