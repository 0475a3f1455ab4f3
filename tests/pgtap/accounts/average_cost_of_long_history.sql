-- A late or corrected trade changes the figures alike, however far back in a long history it lies.
begin;
select no_plan();

-- The method itself, over the public fills.
create function test.cost_is_right(description text) returns text language plpgsql as $$
declare
    fill earmark.fills;
    held numeric := 0;
    average numeric := 0;
    profit numeric := 0;
begin
    for fill in select * from earmark.fills as f order by f.executed_at, f.side loop
        if fill.side = 'buy' then
            average := round(held * average + fill.quantity * fill.price + fill.fee, 30) / (held + fill.quantity);
            held := held + fill.quantity;
        else
            profit := profit + fill.quantity * (fill.price - average) - fill.fee;
            held := held - fill.quantity;
        end if;
    end loop;
    return is(
        (select (p.quantity, round(p.average_cost, 9), round(p.realized_pnl, 9)) from earmark.positions as p),
        (held, round(average, 9), round(profit, 9)),
        description
    );
end;
$$;

create function test.right_around_sweep(description text) returns setof text language plpgsql as $$
begin
    return next test.cost_is_right(description);
    perform earmark.sweep();
    return next test.cost_is_right(description || ', after a sweep');
end;
$$;

-- Each second has a buy of 3 and a sale of 1, so that a pair of equal times can lie across a checkpoint.
create function test.trade(first integer, last integer) returns void language sql as $$
    select
        test.fill('b' || n, 3, 10 + n % 17, n, fee => 0.1),
        test.fill('s' || n, 1, 12 + n % 13, n, fee => 0.2, id => 's')
    from generate_series(first, last) as n;
$$;

select test.start(1000000);
select test.buy(10000, 50);
select earmark.adopt_order('ann', 's', 'XYZ', 'sell', 1000, 1);
select test.trade(1, 180);
select test.right_around_sweep('360 trades in order');
select test.fill('late175', 7, 40, 175.5);
select test.right_around_sweep('a late fill near the end');
select test.fill('late120', 7, 41, 120.5);
select test.right_around_sweep('a late fill in the middle');
select test.fill('late170', 7, 42, 170.5);
select test.right_around_sweep('then one near the end again');
select test.correct('b2', 'early', 9, 45, 181);
select test.right_around_sweep('a correction at the start');
select test.fill('late160', 7, 43, 160.5);
select test.fill('late30', 7, 44, 30.5);
select test.fill('late110', 7, 45, 110.5);
select test.trade(182, 240);
select test.right_around_sweep('several late fills, and more trades before the sweep');
select checked
from unnest(array[101, 100, 99, 52, 51, 50, 49]) as n
cross join lateral test.correct('b' || n, 'edge' || n, 5, 30, 241) as outcome
cross join lateral test.right_around_sweep(format('a correction at second %s is %s', n, outcome)) as checked;
select test.correct('s200', 'bust', 0, at => 242, id => 's');
select test.right_around_sweep('a bust');
select test.fill('b230', 3, 10 + 230 % 17, 10.5, fee => 0.1);
select test.right_around_sweep('a fill whose time moves far back');

select test.finish();
rollback;
