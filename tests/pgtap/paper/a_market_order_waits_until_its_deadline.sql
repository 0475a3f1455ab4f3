begin;
select plan(4);
select paper_test.start();

select earmark.place_order('a', 'late', 'AAPL', 'buy', 10);
select earmark.set_price('AAPL', 105.01, valid_until => '2025-03-05');
select paper_test.drain();
select is(paper_test.progress('late'), 'working 0/10', 'a price above its cap does not fill it');

select earmark.set_clock(earmark.clock() + interval '15 minutes');
select earmark.sweep();
select results_eq(
    'select state, reason, released from earmark.orders', $$values ('cancelled', 'deadline', 1050.0)$$,
    'one pass at the deadline asks for the cancel and confirms it'
);
select is(paper_test.available(), 10000::numeric, 'everything is given back');
select paper_test.books_are_right();

select finish();
rollback;
