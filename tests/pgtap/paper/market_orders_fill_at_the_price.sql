begin;
select plan(10);
select paper_test.start();

select earmark.place_order('a', 'buy', 'AAPL', 'buy', 10);
select is(earmark_paper.step('a'), 1, 'a step in the same transaction gives the order its turn');
select is(paper_test.progress('buy'), 'filled 10/10', 'a buy fills at a close that is 18 hours old');
select is(paper_test.available(), 9000::numeric, 'the margin comes back');

select earmark.set_price('AAPL', 90);
select earmark.place_order('a', 'sell', 'AAPL', 'sell', 4);
select is((select done from earmark.sweep()), 1, 'the sweep runs the venue');
select is(paper_test.available(), 9360::numeric, 'a sale takes the newest price');
select is(earmark_paper.step(), 0, 'nothing is left to do');
select is_empty('select * from earmark_paper.book', 'the venue forgets finished orders');

select throws_ok($$select earmark_paper.step('nobody')$$, 'MK002', 'account_id "nobody" does not exist');
select throws_ok(
    $$select earmark_paper.step('')$$, 'MK001',
    'account_id must be 1 to 128 characters with no control character, got ""', 'a malformed id is refused'
);
select paper_test.books_are_right();

select finish();
rollback;
