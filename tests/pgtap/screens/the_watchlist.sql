begin;
select plan(3);
select paper_test.start();

select earmark.open_account('b');
select earmark.deposit_shares('a', 'gift', 'AAPL', 3, 90);
select earmark.set_price('AAPL', 102.5);
select earmark.set_price('GIVEN', 50, '2025-03-03 21:00+00', 'end_of_day');
select earmark.set_price('GIVEN', 38, previous_close => 40);
select earmark.set_price('ALONE', 7);
select earmark.set_price('OLD', 1, '2025-01-03 21:00+00', 'end_of_day');
select earmark.set_price('OLD', 2);
select results_eq(
    $$select symbol collate "default", change, change_percent, quantity, market_value
    from earmark.watchlist where account_id = 'a' order by 1$$,
    $$values ('AAPL', 2.5, 2.5, 3.0, 307.5), ('ALONE', null, null, 0, 0),
    ('GIVEN', -2, -5, 0, 0), ('OLD', null, null, 0, 0)$$,
    'the change is from the feed''s previous close, else from a recent stored one, else unknown'
);
select is((
    select sum(quantity) from earmark.watchlist
    where account_id = 'b'
), 0::numeric, 'holdings are one''s own');

select earmark.set_clock('2025-03-04 21:01+00');
select earmark.set_price('AAPL', 103, '2025-03-04 20:59+00');
select earmark.set_price('AAPL', 104, '2025-03-04 21:00+00', 'end_of_day');
select earmark.set_price('AAPL', 104.5, '2025-03-04 21:00+00', 'end_of_day');
select is(
    (
        select change from earmark.watchlist
        where account_id = 'a' and symbol = 'AAPL'
    ), 4.5,
    'a close, restated too, is compared with the day before''s'
);

select finish();
rollback;
