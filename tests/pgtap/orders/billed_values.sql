-- What the venue billed for a fill, and a fee that it took in shares.
begin;
select no_plan();

create function pg_temp.fill(value numeric, fee_quantity numeric default 0, fee numeric default 0) returns text
language sql return earmark.report_fill(test.me(), 'a', 'f', 3, 33.333, test.past(1), fee, value, fee_quantity);

create function pg_temp.correct(value numeric, fee_quantity numeric default 0, fee numeric default 0) returns text
language sql
return earmark.report_correction(test.me(), 'a', 'f', 'c', 3, 33.333, test.past(2), fee, value, fee_quantity);

create function pg_temp.outcomes(variadic facts text[]) returns text[] language sql
return array(select test.in_every_order('test.buy(3, 34)', facts, $$
    format('%s spent, %s held, %s', o.spent, trim_scale(p.quantity), o.needs_attention)
    from test.the_order() as o inner join earmark.positions as p using (account_id)
$$));

select is(
    pg_temp.outcomes('pg_temp.fill(100, 0.003)', 'pg_temp.fill(null, 0.003)'), array['100.00 spent, 2.997 held, f'],
    '3 at 33.333 are billed as 100.00, whichever copy says so, and the fee comes off the shares'
);
select test.order_is('state=filled filled_quantity=3 fees=0', 'the order counts the whole quantity');
select test.row_is(to_jsonb(f), 'value=100 fee_quantity=0.003', 'the fill shows both')
from earmark.fills as f
where f.account_id = test.me();
select matches(
    array_to_string(linked_test.story('a'), ' '),
    '33.333 \(the venue billed 100.00, and 0.003 shares went as the fee\)', 'and so does the timeline'
);
select is(pg_temp.fill(100.01, 0.003), 'held', 'another value is other content');
select is(pg_temp.fill(100, 0), 'held', 'and so is another fee_quantity');
select test.correct('f', 'bust', 0);
select is_empty(
    'select from earmark.positions where account_id = test.me() and quantity <> 0', 'a bust takes both back'
);

select is(
    pg_temp.outcomes('pg_temp.fill(100, 0.003)', 'pg_temp.correct(null, 0.006)', 'pg_temp.correct(100.01, 0.006)'),
    array['100.01 spent, 2.994 held, f'], 'a correction replaces both'
);
select is(
    pg_temp.outcomes('pg_temp.fill(null)', 'pg_temp.correct(null, fee => 1)', 'pg_temp.fill(100, fee => 1)'),
    array['101.00 spent, 3 held, f'], 'the history''s copy of a corrected fill can be the one to give the value'
);
select is(
    pg_temp.outcomes('pg_temp.fill(100.999)'), array['100.999 spent, 3 held, f'], 'a value may be 1 away'
);
select is(
    pg_temp.outcomes('pg_temp.fill(101)', 'pg_temp.fill(null)'), array['99.999 spent, 3 held, t'],
    'one that is further away is not used, and the fill is booked'
);
select test.incidents_are('contradiction', 'that is a contradiction');
select pg_temp.correct(100);
select test.incidents_are('', 'until the venue corrects it');

select test.start();
select test.buy(3, 34);
select pg_temp.fill(200);
select test.resolve('contradiction', 'dismiss');
select test.order_is('spent=99.999 needs_attention=false', 'or an operator dismisses it');

select test.start();
select test.buy();
select earmark.report_fill(test.me(), 'a', 'f', 100, 10, test.past(1), value => 1010);
select test.order_is('spent=1010 needs_attention=false', 'a large fill''s value may be 1 % away');

select test.start();
select test.own();
select test.sell(3, 33);
select is(pg_temp.fill(100, 0.003), 'held', 'a sale has no fee in kind');
select test.refuses('pg_temp.fill(100, 3)', 'MK001', 'which is less than the quantity');
select test.refuses('pg_temp.fill(-1)', 'MK001', 'a value is not below 0');

select test.start();
select test.own();
select test.sell(3, 33);
select pg_temp.fill(100, fee => 2);
select test.order_is('spent=-98 fees=2', 'a sale gets its value, less the fee');

select test.finish();
rollback;
