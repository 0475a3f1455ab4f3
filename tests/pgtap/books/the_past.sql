-- The books at a past time go by when things took effect, and not by when they were reported.
begin;
select no_plan();

create function pg_temp.day(days numeric) returns numeric language sql
return days * 86400;

select test.start(1000);
select books_test.own(10, 8);
select books_test.price(10, 'end_of_day');
select books_test.place('sell', 10, 10);
select test.go(pg_temp.day(25));
select test.fill('f', 4, 11, pg_temp.day(24), fee => 1);
select test.row_is(
    to_jsonb(earmark.portfolio_at(test.me(), '2030-01-31 23:59+00')), 'cash=1043 market_value=60 equity=1103',
    'a sale of the 31st that was reported on the 1st is in the cash of the 31st'
);
select test.row_is(
    to_jsonb(earmark.positions_at(test.me(), '2030-01-31 23:59+00')), 'quantity=6 realized_pnl=11 price=10',
    'and out of its shares'
);
select test.correct('f', 'c', 3, 11, pg_temp.day(25), fee => 2);
select results_eq(
    $$select kind, quantity, cash, fee, effective_at from earmark.activity where order_id = 'a' order by kind desc$$,
    $$
        values
        ('sell', -4::numeric, 43::numeric, 1::numeric, test.at(pg_temp.day(24))),
        ('correction', 1, -12, 1, test.at(pg_temp.day(24)))
    $$,
    'a correction is a further row, effective when its fill was'
);
select is(
    (
        select acted_by from earmark.activity
        where kind = 'correction'
    ), session_user::text collate "default",
    'with the login behind it'
);
select is_empty($$select from earmark.positions_at(test.me(), test.at(-1))$$, 'nothing was held before');

select test.start(1000);
select books_test.own(10, 8);
select earmark.set_price(books_test.symbol(), close.price, test.at(pg_temp.day(close.day)), 'end_of_day')
from (values (1, 10), (3, 4.5), (6, 100)) as close (day, price);
select books_test.split(2, 1, pg_temp.day(2));
select books_test.dividend(0.5, pg_temp.day(3), pg_temp.day(4));
select test.go(pg_temp.day(5));
select books_test.price(50);
select earmark.deposit(test.me(), 'more', 500, effective_at => test.at(pg_temp.day(4)));
select results_eq(
    $$select equity, net_deposits from earmark.equity_curve(test.me(), '2030-01-06', '2030-01-13')$$,
    $$
        select * from unnest(
            '{0,1080,1100,1100,1100,1600,1600,1600}'::numeric[], '{0,1000,1000,1000,1000,1500,1500,1500}'::numeric[]
        )
    $$,
    'the curve is at cost before the first close, level through a split and a dividend, and knows no close ahead'
);
select test.row_is(
    to_jsonb(earmark.positions_at(test.me(), test.at(pg_temp.day(1)))), 'quantity=10 price=10',
    'a past position is in the shares of its time'
);

select test.start(0);
select books_test.own(10, 10);
select earmark.withdraw_shares(test.me(), 'sold', books_test.symbol(), 5, 0, test.past(pg_temp.day(1)));
select test.go(pg_temp.day(2));
select earmark.deposit_shares(test.me(), 'older', books_test.symbol(), 10, 20, acquired_at => test.at(1));
select results_eq(
    $$select equity from earmark.equity_curve(test.me(), '2030-01-07', '2030-01-09')$$,
    $$select unnest('{100,50,225}'::numeric[])$$, 'deposited shares count from effective_at, and then reorder the cost'
);

select test.refuses($$earmark.equity_curve(test.me(), '2030-01-02', '2030-01-01')$$, 'MK001', 'days out of order');
select test.refuses($$earmark.equity_curve(test.me(), '1900-01-01', '2030-01-01')$$, 'MK006', 'too many days');
select test.refuses($$earmark.portfolio_at('nobody', test.at(0))$$, 'MK002', 'an unknown account');

select books_test.finish();
rollback;
