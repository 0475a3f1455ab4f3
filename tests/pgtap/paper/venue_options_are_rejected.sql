-- The venue has no options, and does not trade an order as if it had been placed without its own.
begin;
select no_plan();
select paper_test.start();

select earmark.deposit_shares('a', 'gift', 'AAPL', 30, 90);
select earmark.place_order('a', o.id, 'AAPL', o.side, 10, venue_options => o.options::jsonb)
from (
    values
    ('stop', 'sell', '{"stop_price": 90}'),
    ('two', 'buy', '{"trail": {"percent": 1}, "extended_hours": false}'),
    ('empty', 'sell', '{}'),
    ('null', 'sell', 'null')
) as o (id, side, options);
select paper_test.drain();
select results_eq(
    $$select order_id collate "default", state, reason, reserved + reserved_quantity from earmark.orders order by 1$$,
    $$
        values ('empty', 'filled', null, 0.0), ('null', 'filled', null, 0),
            ('stop', 'rejected', 'unsupported venue_options: stop_price', 0),
            ('two', 'rejected', 'unsupported venue_options: extended_hours, trail', 0)
    $$,
    'an order with an option is rejected by name, and holds nothing'
);

select earmark.configure('paper_delay', '10 seconds');
select earmark.configure('paper_duplicate_rate', '1');
select earmark.place_order('a', 'slow', 'AAPL', 'sell', 10, venue_options => '{"stop_price": 90}');
select paper_test.drain();
select earmark.fail_message(message_id, 'by hand') from earmark.messages;
select paper_test.wait('2 seconds') from generate_series(1, 10);
select is(paper_test.progress('slow'), 'rejected 0/10', 'also if it is delivered again while the rejection is delayed');
select is_empty('select * from earmark_paper.book', 'and the venue forgets it');
select paper_test.books_are_right();

select finish();
rollback;
