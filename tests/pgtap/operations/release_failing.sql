-- A release that keeps failing keeps the money reserved, stops nothing else, and is tried again.
begin;
select no_plan();

create function test.break_release() returns trigger language plpgsql as $$
begin
    raise exception 'the disk is on fire';
end;
$$;

select test.start(3000);
select test.buy(100, 10, 'before');
select test.buy();
select test.buy(100, 10, 'after');
select test.cancelled(4, id => 'before');
select test.cancelled(5);
select test.cancelled(6, id => 'after');
create trigger break_release before update on earmark_private.orders
for each row when (new.order_id = 'a' and new.reserved = 0) execute function test.break_release();

select test.go(40);
select test.row_is(to_jsonb(earmark.sweep()), 'done=2 failed=1', 'one release fails');
select test.order_is('state=cancelled reserved=1000', 'its order stays cancelled, and its money reserved');
select test.account_is('available=2000 reserved=1000', 'the others are released');
select test.row_is(to_jsonb(earmark.sweep()), 'done=0 failed=1', 'the next pass tries again');
select test.incidents_are('', 'two failures are no incident');
select test.sweep_at(45);
select test.incidents_are('release_failing', 'the third is');
select matches(detail, 'the disk is on fire', 'it names the cause') from earmark.incidents;
select test.refuses($$test.resolve('release_failing', 'release')$$, 'MK007', 'which only mending ends');
select test.buy(100, 10, 'later');
select test.cancelled(46, id => 'later');
select test.go(80);
select earmark.sweep(1);
select earmark.sweep(1);
select test.order_is(
    'reserved=0', 'a failing release starves no other, even in the smallest passes', 'later'
);
select test.incidents_are('release_failing', 'it stays one incident');

drop trigger break_release on earmark_private.orders;
select test.row_is(
    to_jsonb(earmark.sweep()), 'done=1 failed=0 next_due_at=null', 'mended, the next pass releases'
);
select test.account_is('available=3000 reserved=0', 'everything');
select test.incidents_are('', 'and closes the incident');

select test.start();
select earmark.configure('failures_before_incident', '1');
select test.buy();
select test.cancelled(5);
create trigger break_release before update on earmark_private.orders
for each row execute function test.break_release();
select test.sweep_at(35);
select test.incidents_are('release_failing', 'the number of failures is a setting');
drop trigger break_release on earmark_private.orders;
select test.fill('f', 100);
select test.incidents_are('', 'a fill that leaves nothing to release closes it too');

select test.finish();
rollback;
