-- However many accounts are behind a corporate action, a pass of the sweep leaves room for its other work.
begin;
select no_plan();

select test.start();
select earmark.open_account('idle ' || n) from generate_series(1, 20) as n;
select earmark.open_account('player', 100);
select earmark.place_order('player', 'a', books_test.symbol(), 'buy', 1, 10);
select books_test.price(10);
select earmark.record_dividend('dividend', 'OTHER', test.at(0), 1);

select is((select done from earmark.sweep(6)), 6, 'the pass is full');
select is((
    select state::text from earmark.orders
    where account_id = 'player'
), 'filled', 'and has filled the order');
select is((select done from earmark.sweep(6)), 6, 'with nothing else to do, the accounts have all its room');

select books_test.finish();
rollback;
