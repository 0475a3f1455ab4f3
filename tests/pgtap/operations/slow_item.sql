-- An item that outlasts statement_timeout is deferred and shown, and the rest of its pass is done.
begin;
select no_plan();

create function test.crawl() returns trigger language plpgsql as $$
begin
    perform pg_sleep(60);
    raise exception 'the slow item was left to run';
end;
$$;

select test.start(3000);
select test.buy(100, 10, 'before');
select test.buy();
select test.buy(100, 10, 'after');
select test.cancelled(4, id => 'before');
select test.cancelled(5);
select test.cancelled(6, id => 'after');
create trigger crawl before update on earmark_private.orders
for each row when (new.order_id = 'a') execute function test.crawl();
select test.go(40);

set local statement_timeout = '2s';
select test.row_is(to_jsonb(earmark.sweep()), 'done=2 failed=1', 'the releases around it are made');
select test.row_is(to_jsonb(earmark.sweep()), 'done=0 failed=0', 'the next pass leaves it alone');
reset statement_timeout;
select test.account_is('available=2000 reserved=1000', 'its money stays reserved');
select
    matches(
        verdict || ' ' || advice, '^critical Releasing order "a" of account .* is too slow \(57014', 'health names it'
    )
from earmark.health
where check_name = 'failing_due_items';

drop trigger crawl on earmark_private.orders;
select test.sweep_at(40 + 59);
select test.account_is('reserved=1000', 'it rests for a minute');
select test.sweep_at(40 + 73);
select test.account_is('reserved=0', 'and is then tried again');
select is_empty('select * from earmark_private.deferred_items', 'after which it is forgotten');

select test.finish();
rollback;
