begin;
select plan(8);
select paper_test.start();

select earmark.place_order('a', id, 'AAPL', 'buy', 1, 90) from unnest(array['1 bad', '2', '3']) as id;
select paper_test.drain();
alter table earmark_private.reports add constraint broken check (order_id not like '%bad') not valid;
select earmark.set_price('AAPL', 90);
select results_eq('select done, failed from earmark.sweep(1)', 'values (0, 1)', 'the failure is counted');
select results_eq('select done, failed from earmark.sweep(1)', 'values (1, 0)', 'and starves nothing');

select earmark.place_order('a', id, 'AAPL', 'buy', 1, 90) from unnest(array['4', '5 bad', '6']) as id;
select results_eq('select * from earmark.sweep()', 'select 3, 2, earmark.clock()', 'nor does a failing new order');
select is(
    (
        select count(*) from earmark_paper.failing_orders
        where last_error like '23514: %'
    ), 2::bigint, 'both are listed'
);
select earmark.place_order('a', '7', 'AAPL', 'buy', 1, 90);
select is(earmark_paper.step('a'), 1, 'a step leaves them to the sweep');

alter table earmark_private.reports drop constraint broken;
select results_eq('select done, failed from earmark.sweep()', 'values (2, 0)', 'the next pass tries them again');
select is((
    select count(*) from earmark.orders
    where state = 'filled'
), 7::bigint, 'and nothing was lost');
select paper_test.books_are_right();

select finish();
rollback;
