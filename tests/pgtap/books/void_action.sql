-- Voiding an action moves the books, by new entries, to what they would be without it.
begin;
select no_plan();

select test.start(0);
select books_test.own(10, 8);
select books_test.price(10);
select books_test.dividend(2, 5);
select books_test.split(2, 1, 6);
select books_test.rename(7);
select test.go(10);
select earmark.withdraw(test.me(), 'out', 15);
select is(books_test.books(), '5; ~.N 20 at 4, 0', 'three actions are booked');
select books_test.void('split');
select books_test.position_is('quantity=10 price=10', 'a void shows at once, in shares and price', '.N');
select books_test.void('rename');
select books_test.void('dividend');
select books_test.sweep();
select is(books_test.books(), '-15; ~ 10 at 8, 0', 'all are undone');
select test.incidents_are('shortfall', 'a dividend that was spent leaves a shortfall');
select results_eq(
    $$select cash from earmark.activity where kind = 'dividend' order by cash desc$$,
    'values (20::numeric), (-20)', 'the first entry stays, and another takes it back'
);
select test.writes_nothing($$books_test.void('split')$$, 'a repeat changes nothing');
select test.writes_nothing('books_test.split(2, 1, 6)', 'nor does recording it again bring it back');
select test.refuses($$books_test.void('unknown')$$, 'MK002', 'an unknown action');

select test.start();
select books_test.place('buy', 100, 10);
select books_test.split(10, 1, 10);
select test.fill('f', 400, 1, 11);
select books_test.void('split');
select books_test.sweep();
select test.order_is('state=filled filled_quantity=400', 'what was booked stays');
select test.incidents_are('contradiction', 'and the excess is a contradiction');
select books_test.split(10, 1, 10, 'the same again');
select books_test.sweep();
select test.incidents_are('', 'until a split explains it');

select test.start(0);
select books_test.own(100, 8);
select books_test.place('sell', 100, 1);
select books_test.split(2, 1, 10);
select test.fill('f', 10, 9, 11);
select books_test.void('split');
select books_test.sweep();
select books_test.position_is('quantity=90 reserved_quantity=90', 'counting a sale''s fills again moves no share');

select books_test.finish();
rollback;
