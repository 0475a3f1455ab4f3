begin;
select plan(5);
select paper_test.start();

select earmark.place_order('a', 'buy', 'AAPL', 'buy', 100, 10);
select earmark_paper.step('a');
select earmark.report_fill('a', 'buy', '1', 40, 9, earmark.clock());
select earmark.cancel_order('a', 'buy');
select earmark_paper.step('a');
select is(paper_test.story('buy'), array[
    'Order placed to buy 100 AAPL with a limit of 10.00. 1000.00 reserved.',
    'The venue acknowledged the order. 1000.00 still reserved.',
    'Bought 40 at 9.00, 40 filled so far. 360.00 paid, 640.00 still reserved.',
    'Cancel requested. The order can still fill until the venue confirms. 640.00 still reserved.',
    'The venue cancelled the order, with 40 filled. 640.00 released.'
], 'a request releases nothing, and the cancel says what filled and what came back');

select earmark.place_order('a', 'sell', 'AAPL', 'sell', 1, 200, 'ioc');
select earmark.place_order('a', 'day', 'AAPL', 'buy', 1, 10, 'day');
select earmark.place_order('a', 'dear', 'AAPL', 'buy', 1000);
select earmark.place_order('a', 'unsent', 'AAPL', 'buy', 1);
select earmark.cancel_order('a', 'unsent');
select paper_test.drain();
select paper_test.wait('1 day');
select is(
    (paper_test.story('sell'))[3],
    'The venue cancelled the order (it could not fill in full at once), with 0 filled. 1 share released.',
    'a sale gives back shares, and a reason is in words'
);
select is(
    (paper_test.story('day'))[3],
    'The venue cancelled the order (it expired), with 0 filled. 10.00 released.',
    'an expiry'
);
select is(
    paper_test.story('dear'),
    array[
        'Order to buy 1000 AAPL rejected: not enough cash is available '
        '(105000.00 needed with 5 % in case the price rises, 9630.00 available).'
    ],
    'a refusal'
);
select is(
    (paper_test.story('unsent'))[2],
    'Cancelled before it reached the venue, with 0 filled. 105.00 released.',
    'a withdrawal'
);

select finish();
rollback;
