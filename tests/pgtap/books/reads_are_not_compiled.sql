-- A view cannot turn JIT off, and compiling takes a hundred times longer than one account's read. So no such read may
-- look dear to the planner, whether or not the tables have been analysed.
begin;
select no_plan();

create function pg_temp.dear_views(is_new boolean) returns setof text language plpgsql as $$
declare
    name text;
    plan json;
begin
    foreach name in array '{accounts,positions,portfolios,watchlist,ledger,activity,rankings}'::text[] loop
        execute format('explain (format json) select * from earmark.%I where account_id = ''ann''', name) into plan;
        if (plan -> 0 -> 'Plan' ->> 'Total Cost')::numeric > current_setting('jit_above_cost')::numeric then
            return next name;
        end if;
    end loop;
    execute 'explain (format json) select * from earmark.watchlist' into plan;
    if is_new and (plan -> 0 -> 'Plan' ->> 'Total Cost')::numeric > current_setting('jit_above_cost')::numeric then
        return next 'the whole watchlist';
    end if;
end;
$$;

select test.start();
select test.own();
select is_empty('select pg_temp.dear_views(true)', 'in a new database');
select earmark.deposit_shares('ann', n::text, n::text, 1, 1) from generate_series(1, 100) as n;
select earmark.set_price(n::text, 1) from generate_series(1, 100) as n;
analyze earmark_private.accounts, earmark_private.positions, earmark_private.prices, earmark_private.transfers;
select is_empty('select pg_temp.dear_views(false)', 'and in one that is analysed');

select test.finish();
rollback;
