begin;
select plan(2);

select earmark.configure('paper_partial_rate', '0');
select earmark.open_account('stale', 1000);
select earmark.set_price('ACME', 9, now() - interval '6 minutes');
select earmark.place_order('stale', 'o1', 'ACME', 'buy', 10, 10);
select earmark_paper.step('stale');
select is((select o.state from earmark.orders as o), 'working', 'a stale price within the limit leaves it working');

select earmark.set_price('ACME', 9);
select earmark_paper.step('stale');
select is((select o.state from earmark.orders as o), 'filled', 'the same price, fresh, fills it');

select finish();
rollback;
