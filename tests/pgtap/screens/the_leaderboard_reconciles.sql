begin;
select plan(4);
select paper_test.start();

select earmark.create_channel('real', 'venue');
select earmark.open_account('b', 10100);
select earmark.open_account('c', 0);
select earmark.open_account('rich', 1e6, 'real');
select earmark.place_order('a', 'o', 'AAPL', 'buy', 10);
select earmark_paper.step('a');
select earmark.set_price('AAPL', 110);
select results_eq(
    'select account_id collate "default", rank::integer from earmark.leaderboard order by 1',
    $$values ('a', 1), ('b', 1), ('c', 3), ('rich', 1)$$, 'ranks are within a venue, and equals share one'
);
select is_empty('select * from earmark.check_leaderboard()', 'it agrees with the ledger');

update earmark_private.positions set quantity = quantity + 1;
select results_eq(
    'select account_id, detail from earmark.check_leaderboard()',
    $$values
    ('a', 'the leaderboard shows 10210.00 at rank 1; the ledger, fills and prices make it 10100.00 at rank 1'),
    ('b', 'the leaderboard shows 10100.00 at rank 2; the ledger, fills and prices make it 10100.00 at rank 1')$$,
    'a share that no fill explains is found, with the rank that it cost'
);
update earmark_private.positions set quantity = quantity - 1;
update earmark_private.accounts set funded = 0.01
where account_id = 'c';
select is((select account_id from earmark.check_leaderboard()), 'c', 'so is a cent that is in no ledger entry');

select finish();
rollback;
