begin;
select plan(3);
select paper_test.start();

select earmark.set_price('AAPL', 120);
select earmark.place_order('a', 'o', 'AAPL', 'buy', 10, 100);
select paper_test.drain();
select is(
    (select next_due_at from earmark.sweep()), '2025-03-04 15:05:00.000001+00',
    'the order is due when the live price stops being fresh'
);
select paper_test.wait('5 minutes');
select is(paper_test.progress('o'), 'working 0/10', 'not before');
select paper_test.wait('1 microsecond');
select is(paper_test.progress('o'), 'filled 10/10', 'and then it fills at the close');

select finish();
rollback;
