begin;
select plan(12);
select paper_test.start();

select earmark.place_order('a', 'ioc hit', 'AAPL', 'buy', 10, 100, 'ioc');
select earmark.place_order('a', 'ioc miss', 'AAPL', 'buy', 10, 99, 'ioc');
select earmark.place_order('a', 'fok miss', 'AAPL', 'buy', 10, 99, 'fok');
select earmark.place_order('a', 'day', 'AAPL', 'buy', 1, 50, 'day');
select earmark.place_order('a', 'gtc', 'AAPL', 'buy', 1, 50, 'gtc');
select earmark_paper.step('a');
select is(paper_test.progress('ioc hit'), 'filled 10/10', 'immediate or cancel fills if it can');
select is(paper_test.progress('ioc miss'), 'cancelled 0/10', 'and is cancelled if not');
select is(paper_test.progress('fok miss'), 'cancelled 0/10', 'as is fill or kill');
select is(paper_test.available(), 8900::numeric, 'neither holds anything afterwards');

select earmark.configure('paper_partial_rate', '1');
select earmark.place_order('a', 'ioc part', 'AAPL', 'buy', 10, 100, 'ioc');
select earmark.place_order('a', 'fok whole', 'AAPL', 'buy', 10, 100, 'fok');
select earmark_paper.step('a');
select ok(state = 'cancelled' and filled_quantity between 1 and 9 and reserved = 0, 'the rest of a partial ioc ends')
from earmark.orders
where order_id = 'ioc part';
select is(paper_test.progress('fok whole'), 'filled 10/10', 'fill or kill is never partial');

set local timezone = 'Asia/Tokyo';
select is((select next_due_at from earmark.sweep()), '2025-03-05 00:00+00', 'a day ends at midnight UTC');
select earmark.configure('paper_day_ends_at', '14:00');
select earmark.place_order('a', 'next day', 'AAPL', 'buy', 1, 50, 'day');
select paper_test.wait('9 hours');
select is((
    select reason from earmark.orders
    where order_id = 'day'
), 'expired', 'a day order expires');
select is(paper_test.progress('gtc'), 'working 0/1', 'a gtc order stays');
select is((select next_due_at from earmark.sweep()), '2025-03-05 14:00+00', 'after hours, the next day counts');

select earmark.place_order('a', 'timed', 'AAPL', 'buy', 1, 50, expires_at => '2025-03-05 01:00+00');
select earmark_paper.step('a');
select earmark.set_clock('2025-03-05 01:00+00');
select earmark.set_price('AAPL', 50);
select earmark_paper.step('a');
select is(paper_test.progress('timed'), 'cancelled 0/1', 'an expired order never fills, even before the sweep');
select paper_test.books_are_right();

select finish();
rollback;
