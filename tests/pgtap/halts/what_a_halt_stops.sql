-- A halt refuses new orders and amendments, and lets nothing leave for the first time. Reports are still booked.
begin;
select no_plan();

select test.start(10000);
select earmark.open_account('bob', 1000, 'broker');
select earmark.open_account('pia', 1000, 'paper');

create function test.placed(account text, symbol text) returns text language sql as $$
    select coalesce(o.reason, o.state)
    from earmark.place_order(account, gen_random_uuid()::text, symbol, 'buy', 1, 1) as o;
$$;

-- What becomes of an order of ann's in XYZ and in ABC, of bob's, and of pia's at another venue.
create function test.under(account text, venue text, symbol text) returns text language plpgsql as $$
declare
    id text := gen_random_uuid();
    outcomes text;
begin
    perform earmark.halt(id, 'A drill.', account, venue, symbol, cancel => false);
    outcomes := concat_ws(
        ' ', test.placed('ann', 'XYZ'), test.placed('ann', 'ABC'), test.placed('bob', 'XYZ'), test.placed('pia', 'XYZ')
    );
    perform earmark.lift_halt(id, 'Over.');
    return outcomes;
end;
$$;

select is(test.under(null, null, null), 'halted halted halted halted', 'one that names nothing covers all');
select is(test.under('ann', null, null), 'halted halted accepted accepted', 'an account');
select is(test.under(null, 'broker', null), 'halted halted halted accepted', 'a venue');
select is(test.under(null, null, 'XYZ'), 'halted accepted halted halted', 'a symbol');
select is(test.under('ann', 'broker', 'XYZ'), 'halted accepted accepted accepted', 'all that it names must match');
select is(test.placed('ann', 'XYZ'), 'accepted', 'a lifted halt covers nothing');

select test.start();
select test.buy();
select test.accepted();
select test.buy(1, 1, 'unanswered');
select test.amend('m', 90);
select earmark.place_order(test.me(), 'unsent', 'XYZ', 'buy', 1, 1);
select earmark.place_order(test.me(), 'other', 'ABC', 'buy', 1, 1);
select earmark.halt('h', 'A bad price.', symbol => 'XYZ', cancel => false);
select is(test.claim('1 hour'), 'submit', 'only the other symbol''s order leaves');
select test.go(60);
select is(test.claim('1 hour'), 'submit#2', 'but one that has left is sent again');
select test.refuses($$earmark.amend_order(test.me(), 'unsent', 'n', 2)$$, 'MK007', 'an amendment is refused');
select is(state, 'accepted', 'a repeat is still a repeat')
from earmark.place_order(test.me(), 'unsent', 'XYZ', 'buy', 1, 1);
select is(test.fill('f', 10), 'applied', 'a fill is booked');
select lives_ok($$select earmark.withdraw(test.me(), 'w1', 1)$$, 'a symbol''s halt refuses no withdrawal');
select test.sweep_at(400);
select test.order_is('state=accepted', 'without cancel the orders stay', 'unsent');
select matches(detail, 'A halt holds it back', 'and the incident names the cause')
from earmark.incidents
where account_id = test.me() and order_id = 'unsent';
select is(verdict, 'warning', 'health shows it') from earmark.health
where check_name = 'halts';
select earmark.lift_halt('h', 'Mended.');
select is(test.claim(), 'amend submit', 'what it held back leaves once it is lifted');

select earmark.halt('frozen', 'Under review.', test.me());
select test.refuses($$earmark.withdraw(test.me(), 'w2', 1)$$, 'MK007', 'an account''s halt refuses its withdrawals');
select lives_ok($$select earmark.withdraw(test.me(), 'w1', 1)$$, 'but not the repeat of one');
select test.refuses($$earmark.withdraw_shares(test.me(), 's1', 'XYZ', 1)$$, 'MK007', 'of shares too');
select lives_ok($$select earmark.withdraw_shares(test.me(), 's2', 'XYZ', 1, 10)$$, 'but a disposal has happened');
select earmark.halt('narrow', 'One symbol.', 'bob', symbol => 'XYZ', cancel => false);
select lives_ok($$select earmark.withdraw('bob', 'w0', 1)$$, 'a halt that names more than the account refuses none');
select earmark.lift_halt('narrow', 'Over.');
select lives_ok($$select earmark.deposit(test.me(), 'd', 1), earmark.withdraw('bob', 'w', 1)$$, 'nor anything else');
select is(verdict, 'ok', 'a frozen account is no fault') from earmark.health
where check_name = 'halts';

select test.writes_nothing($$earmark.halt('frozen', 'Again.', test.me())$$, 'a repeat changes nothing');
select test.refuses($$earmark.halt('frozen', 'Again.', 'bob')$$, 'MK003', 'other content conflicts');
select test.writes_nothing($$earmark.halt('h', 'Again.', null, null, 'XYZ', false)$$, 'a lifted halt stays lifted');
select test.writes_nothing($$earmark.lift_halt('h', 'Again.')$$, 'and lifting it again changes nothing');
select test.refuses($$earmark.halt('x', 'Typo.', 'anne')$$, 'MK002', 'a halt that would cover nothing is refused');
select test.refuses($$earmark.halt('x', 'Typo.', 'bob', 'paper')$$, 'MK001', 'likewise at another venue');

select test.finish();
rollback;
