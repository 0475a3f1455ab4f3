begin;
select plan(11);
select paper_test.start();

select earmark.configure('paper_partial_rate', default_value) from earmark.settings
where name = 'paper_partial_rate';
select earmark.set_price('PENNY', 0.01);
select count(*) from generate_series(1, 400) as n, earmark.place_order('a', n::text, 'PENNY', 'buy', 100);
select earmark_paper.step();
-- 40 are expected, and the standard deviation is 6.
select ok(count(*) between 20 and 60, 'about one fill in ten is partial') from earmark.orders
where state = 'partially_filled';
select ok(count(distinct filled_quantity) > 10, 'in many sizes') from earmark.orders;
select is((select next_due_at from earmark.sweep(1)), earmark.clock(), 'their rest is due');
select paper_test.drain();
select is((
    select count(*) from earmark.orders
    where state = 'filled'
), 400::bigint, 'and follows on later passes');
select is_empty('select * from earmark.fills where quantity <> trunc(quantity)', 'whole shares stay whole');

select earmark.configure('paper_partial_rate', '1');
select earmark.place_order('a', 'one', 'AAPL', 'buy', 1);
select earmark.place_order('a', 'coin', 'AAPL', 'buy', 0.125);
select earmark_paper.step('a');
select is(paper_test.progress('one'), 'filled 1/1', 'a single share is not split');
select alike(paper_test.progress('coin'), 'partially_filled %', 'a fraction is');
select paper_test.drain();
select is(paper_test.progress('coin'), 'filled 0.125/0.125', 'and adds up');
select is(earmark_paper.part_of(10, 10, 0), 1::numeric, 'the smallest part is one unit');
select is(earmark_paper.part_of(10, 10, 0.99999), 9::numeric, 'the largest leaves one');
select paper_test.books_are_right();

select finish();
rollback;
