-- One query reads the clock several times. Whichever two readings an action falls between, equity stays level.
begin;
select no_plan();

select test.start(100);
select books_test.own(10, 8);
select books_test.own(10, 8, '.D');
select books_test.price(20);
select books_test.price(3, suffix => '.D');
select books_test.split(4, 1, 10);
select books_test.rename(10);
select earmark.record_delisting('delisting', books_test.symbol('.D'), test.at(10), 3);
-- This one's price is already scaled before the second split, so it is looked up the long way.
select books_test.own(10, 8, '.S');
select books_test.price(20, suffix => '.S');
select earmark.record_split('first', books_test.symbol('.S'), test.at(5), 2, 1);
select earmark.record_split('second', books_test.symbol('.S'), test.at(10), 2, 1);
select books_test.sweep();

create temporary sequence readings;
grant usage on sequence readings to public;
create or replace function earmark_private.context() returns earmark_private.config language plpgsql stable as $$
declare
    context earmark_private.config := (select c from earmark_private.config as c);
begin
    context.clock := test.at(
        case when pg_temp.reading() > current_setting('test.early_readings')::integer then 10 else 9 end
    );
    return context;
end;
$$;

create function pg_temp.reading() returns bigint language sql
return nextval('pg_temp.readings');

create function pg_temp.equity_after(early_readings integer) returns numeric language plpgsql as $$
begin
    perform set_config('test.early_readings', early_readings::text, true), setval('pg_temp.readings', 1, false);
    return (select equity from earmark.portfolios);
end;
$$;

select
    is(
        array_agg(distinct pg_temp.equity_after(n)), '{530}', 'the shares and their price are always of one time'
    )
from generate_series(0, 8) as n;
select is(pg_temp.equity_after(0), 530.0, 'with the clock past the actions');
select books_test.position_is('quantity=40 price=5', 'they have taken effect', '.N');

select books_test.finish();
rollback;
