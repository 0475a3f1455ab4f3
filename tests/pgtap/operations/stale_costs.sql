-- Stale costs drain like any backlog, and one that cannot be stored is shown and starves no other.
begin;
select no_plan();

create function test.make_stale(symbols integer) returns void language sql as $$
    select earmark.deposit_shares(test.me(), n || '/' || age, 'S' || n, 1, 10, test.at(-age))
    from generate_series(1, symbols) as n, generate_series(1, 2) as age
    order by age;
$$;

create view test.stale as
select p.symbol from earmark_private.positions as p
where p.stale_from is not null;

create view test.trouble as
select h.verdict || coalesce(' ' || h.advice, '') as said from earmark.health as h
where h.check_name = 'failing_due_items';

select test.start();
select test.make_stale(120);
select is((earmark.sweep(50)).done, 50, 'while a backlog is left, done keeps its caller going');
select is((earmark.sweep(50)).done, 50, 'pass after pass');
select is((earmark.sweep(50)).done, 0, 'otherwise a stored cost does not count');
select is_empty('select * from test.stale', 'and none is left');

select test.start();
select test.make_stale(3);
alter table earmark_private.positions
add constraint broken check (symbol <> 'S1' or stale_from is not null) not valid;
select is(sum(passes.failed), 1::bigint, 'a failure is not met again at once')
from (select (earmark.sweep(1)).failed from generate_series(1, 3)) as passes;
select results_eq('select symbol::text collate "default" from test.stale', array['S1'], 'so the others are stored');
select matches(said, '^warning Storing the cost of position "S1" .* fails \(23514', 'health shows it')
from test.trouble;
select test.sweep_at(10);
select test.sweep_at(20);
select matches(said, '^critical', 'the third failure is critical') from test.trouble;
alter table earmark_private.positions drop constraint broken;
select test.sweep_at(30);
select is(said, 'ok', 'until it is mended') from test.trouble;
select is_empty('select * from test.stale', 'and stored');

select test.start();
select test.buy();
alter table earmark_private.incidents add constraint broken check (false) not valid;
select test.sweep_at(301);
select matches(said, '^warning Opening an incident for unanswered message', 'so does an incident that cannot open')
from test.trouble;
select test.accepted();
select is(said, 'ok', 'until the message is answered') from test.trouble;

select test.finish();
rollback;
