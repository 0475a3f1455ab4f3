begin;
select plan(7);
select paper_test.start();

select earmark.place_order('a', 'c', 'AAPL', 'buy', 10, 90);
select earmark_paper.step('a');
select earmark.cancel_order('a', 'c');
select earmark.set_price('AAPL', 90);
select earmark_paper.step('a');
select is(paper_test.progress('c'), 'cancelled 0/10', 'a cancel that is there first beats the price');
select is(paper_test.available(), 10000::numeric, 'its total releases everything at once');

select earmark.place_order('a', 'm', 'AAPL', 'buy', 10, 95);
select earmark.amend_order('a', 'm', 'z', limit_price => 80);
select earmark_paper.step('a');
select is(paper_test.progress('m'), 'working 0/10', 'an amendment behind the submit comes before a fill');
select earmark.amend_order('a', 'm', 'y', quantity => 20, limit_price => 70);
select earmark_paper.step('a');
select is(paper_test.available(), 8600::numeric, 'on a frozen clock too, the later amendment wins');
select earmark.amend_order('a', 'm', 'x', limit_price => 91);
select earmark_paper.step('a');
select is(paper_test.progress('m'), 'filled 20/20', 'an amendment into reach fills at once');

select earmark.place_order('a', 'both', 'AAPL', 'buy', 10, 50);
select earmark_paper.step('a');
select earmark.amend_order('a', 'both', '1', limit_price => 99);
select earmark.cancel_order('a', 'both');
select earmark_paper.step('a');
select is(paper_test.progress('both'), 'cancelled 0/10', 'a cancel behind an amendment is answered in the same step');
select paper_test.books_are_right();

select finish();
rollback;
