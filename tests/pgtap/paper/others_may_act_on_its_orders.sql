begin;
select plan(5);
select paper_test.start();

select earmark.place_order('a', 'theirs', 'AAPL', 'buy', 10, 100);
select earmark.claim_messages('paper');
select earmark.report_accepted('a', 'theirs');
select earmark.place_order('a', id, 'AAPL', 'buy', 10, 90)
from unnest(array['closed', 'filled', 'part', 'amended']) as id;
select paper_test.drain();
select is(paper_test.progress('theirs'), 'working 0/10', 'an order that another program took is not filled');

select earmark.close_order('a', 'closed', 'lost');
select earmark.report_fill('a', 'filled', 'by hand', 10, 90, earmark.clock());
select earmark.report_fill('a', 'part', 'by hand', 4, 90, earmark.clock());
select earmark.report_amended('a', 'amended', 'by hand', earmark.clock(), limit_price => 80);
select earmark.set_price('AAPL', 90);
select paper_test.drain();
select results_eq(
    $$select order_id collate "default", quantity from earmark.fills where fill_id like 'paper-%'$$,
    $$values ('part', 6.0)$$, 'the venue fills only what is still open, within the terms in force'
);

select earmark.amend_order('a', 'theirs', '1', quantity => 5);
select earmark.cancel_order('a', 'theirs');
select paper_test.drain();
select results_eq(
    $$select state, quantity, reserved from earmark.orders where order_id = 'theirs'$$,
    $$values ('cancelled', 10.0, 1000.0)$$, 'it confirms the cancel of a stranger, with no total'
);

select earmark.configure('paper_delay', '10 seconds');
select earmark.configure('paper_reorder_rate', '1');
select earmark.place_order('a', 'again', 'AAPL', 'buy', 10, 90);
select paper_test.drain();
select earmark.fail_message(message_id, 'by hand') from earmark.messages;
select paper_test.wait('5 seconds');
select paper_test.wait('1 minute');
select is((
    select count(*) from earmark.fills
    where order_id = 'again'
), 1::bigint, 'a second delivery fills nothing');
select paper_test.books_are_right();

select finish();
rollback;
