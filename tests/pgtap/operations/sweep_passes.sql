-- A sweep is one bounded pass, and does no harm late or twice.
begin;
select no_plan();

select test.start(10000);
select test.row_is(to_jsonb(earmark.sweep()), 'done=0 failed=0 next_due_at=null', 'nothing is due');
select test.buy(1, 10, 'o' || n) from generate_series(1, 5) as n;
select is((earmark.sweep()).next_due_at, test.at(300), 'an answer will be due');
select test.cancelled(n, id => 'o' || n) from generate_series(1, 5) as n;
select is((earmark.sweep()).next_due_at, test.at(31), 'the first release is next');
select test.writes_nothing('earmark.sweep()', 'an idle pass writes nothing');
select earmark.place_order(test.me(), 'a', 'XYZ', 'buy', 1, 10, expires_at => test.at(20));
select test.accepted();
select is((earmark.sweep()).next_due_at, test.at(20), 'or an expiry');
select is((earmark.sweep(account_id => test.me())).next_due_at, test.at(20), 'for one account too');
select test.fill('f', 1);

select test.start();
select test.buy();
select test.cancelled(9);
select is(
    (earmark.sweep(account_id => test.me())).next_due_at, test.at(39), 'an account has its own next time'
);
select test.go(4 * 86400);
select is((earmark.sweep(account_id => test.me())).done, 1, 'a pass can keep to one account');
select test.account_is('reserved=0', 'that one');
select test.row_is(to_jsonb(earmark.sweep(2)), 'done=2 failed=0', 'a pass is bounded');
select ok((earmark.sweep(2)).next_due_at <= earmark.clock(), 'and says that more is due');
select test.row_is(
    to_jsonb(earmark.sweep()), 'done=1 next_due_at=null', 'days late, it finishes every order'
);
select is(sum(reserved), 0.0, 'nothing stays reserved') from earmark.accounts;
select test.writes_nothing('earmark.sweep()', 'and another pass writes nothing');

select test.start();
select test.buy();
select test.status(10);
select test.buy(1, 10, 'silent');
select test.sweep_at(400);
select test.incidents_are('missing_fills unanswered', 'what waits for a person');
select test.writes_nothing('earmark.sweep()', 'is no work for the sweep');
select is((earmark.sweep()).next_due_at, null, 'and does not keep it awake');

select test.finish();
rollback;
