begin;
select plan(7);
select paper_test.start();

select earmark.open_account('b', 10000);
select earmark.place_order(id, n::text, 'AAPL', 'buy', 1, 90)
from unnest(array['a', 'b']) as id, generate_series(1, 3) as n;
select results_eq('select * from earmark.sweep(2)', 'select 2, 0, earmark.clock()', 'max_count bounds new orders');
select is((select done from earmark.sweep(account_id => 'b')), 3, 'account_id narrows them');
select is((select next_due_at from earmark.sweep(account_id => 'b')), null, 'and next_due_at');
select paper_test.drain();

select earmark.set_price('AAPL', 90);
select results_eq($$select * from earmark.sweep(2, 'b')$$, 'select 2, 0, earmark.clock()', 'likewise for fills');
select is_empty($$select * from earmark.fills where account_id = 'a'$$, 'the other account waits');
select is((select done from earmark.sweep()), 4, 'for the next pass');

select earmark.place_order('a', 'overnight', 'AAPL', 'buy', 1, 50);
select paper_test.wait('1 day');
select is_empty('select * from earmark.incidents', 'a late pass answers a message before it would flag it');

select finish();
rollback;
