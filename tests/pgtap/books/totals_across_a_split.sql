-- A third of a share has no exact decimal. That makes no fill missing, and none too many.
begin;
select no_plan();

create function pg_temp.outcome() returns text language plpgsql as $$
begin
    perform test.go(100000), books_test.sweep();
    return (
        select format('%s reserved, %s incidents', round(o.reserved, 2), count(i.kind))
        from earmark.orders as o
        left join earmark.incidents as i on i.account_id = o.account_id and i.resolved_at is null
        where o.account_id = test.me()
        group by o.reserved
    );
end;
$$;

select test.start();
select books_test.place('buy', 5, 30);
select books_test.split(3, 1, 10);
select test.fill('f', 3, 10, 11);
select test.cancelled(12, 1);
select test.correct('f', 'c', 2, 10, 13);
select is(pg_temp.outcome(), '0.00 reserved, 0 incidents', 'a fill is corrected down after the cancel''s total');

select test.start();
select books_test.place('buy', 5, 30);
select books_test.split(3, 1, 10);
select test.fill('f', 2, 10, 11);
select test.cancelled(12, 0.666666666666666666);
select test.correct('f', 'c', 3, 10, 13);
select is(pg_temp.outcome(), '0.00 reserved, 0 incidents', 'or up');

select test.start();
select books_test.place('buy', 5, 30);
select books_test.split(3, 1, 10);
select test.fill('f', 2, 10, 11);
select test.cancelled(12, 0.666666666666666667);
select is(pg_temp.outcome(), '0.00 reserved, 0 incidents', 'the venue may round its total');

select test.start();
select books_test.place('buy', 5, 30);
select books_test.split(3, 1, 10);
select test.fill('f', 2, 10, 11);
select test.cancelled(12, 1);
select is(pg_temp.outcome(), '10.00 reserved, 1 incidents', 'a third of a share that is missing is still missed');

select books_test.finish();
rollback;
