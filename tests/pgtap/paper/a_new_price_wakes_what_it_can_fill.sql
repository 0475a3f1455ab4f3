begin;
select plan(9);
select paper_test.start();

select earmark.deposit_shares('a', 'gift', 'AAPL', 20, 100);
select earmark.place_order('a', 'buy 95', 'AAPL', 'buy', 10, 95);
select earmark.place_order('a', 'buy 90', 'AAPL', 'buy', 10, 90);
select earmark.place_order('a', 'sell 105', 'AAPL', 'sell', 10, 105);
select earmark.place_order('a', 'sell 110', 'AAPL', 'sell', 10, 110);
select earmark.place_order('a', 'unpriced', 'NEW', 'buy', 10, 5);
select paper_test.drain();
select is((
    select count(*) from earmark.orders
    where state = 'working'
), 5::bigint, 'all five rest');
select is((select next_due_at from earmark.sweep()), null, 'resting orders are never due');

select earmark.set_price('AAPL', 95);
select is((select done from earmark.sweep()), 1, 'only the order in reach has a turn');
select is(paper_test.progress('buy 95'), 'filled 10/10', 'a buy fills at its limit');
select earmark.set_price('AAPL', 107);
select is(earmark_paper.step('a'), 1, 'a step finds what the price reaches, too');
select is((
    select average_price from earmark.orders
    where order_id = 'sell 105'
), 107::numeric, 'at the better price');

select earmark.set_price('NEW', 4, earmark.clock() - interval '6 minutes');
select is((select done from earmark.sweep()), 0, 'a stale price fills nothing');
select earmark.configure('live_price_max_age', '10 minutes');
select paper_test.drain();
select is(paper_test.progress('unpriced'), 'filled 10/10', 'until a setting makes it fresh');
select paper_test.books_are_right();

select finish();
rollback;
