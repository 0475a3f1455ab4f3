-- A broker's newest statement is compared with the books at its time, for as long as facts arrive.
begin;
select no_plan();

create function pg_temp.state(id text, at numeric, cash numeric, shares numeric, account text default test.me())
returns text language sql
return earmark.report_balances('broker', id, test.at(at), cash, jsonb_build_object('xyz', shares), account);

select test.start(1000);
select test.buy(30);
select test.fill('f', 10, at => 1);
select test.fill('h', 10, at => 20);
select is(pg_temp.state('first', 5, 900.01, 10), 'agrees', 'later fills do not count, nor does a cent');
select is(pg_temp.state('first', 5, 900.01, 10), 'duplicate', 'a repeat');
select test.refuses($$pg_temp.state('first', 5, 900, 10)$$, 'MK003', 'other figures under the same id');
select is(pg_temp.state('second', 10, 800, 20), 'differs', 'the broker knows of another fill');
select test.incidents_are('balance_break', 'that is an incident');
select results_eq(
    'select symbol collate "C", stated, booked, difference from earmark.breaks order by 1',
    $$values ('XYZ' collate "C", 20::numeric, 10::numeric, 10::numeric), (null, 800, 900, -100)$$, 'with its breaks'
);
select is(pg_temp.state('older', 2, 900, 10), 'agrees', 'an older statement is compared too');
select test.incidents_are('balance_break', 'but closes nothing');
select test.fill('g', 10, at => 8);
select is_empty('select from earmark.breaks', 'the late fill explains it');
select earmark.sweep();
select test.incidents_are('', 'and the incident closes');
select earmark.charge_fee(test.me(), 'fee', 1, effective_at => test.at(9));
select earmark.sweep();
select test.incidents_are('balance_break', 'a late fact can make a break as well');
select is(pg_temp.state('third', 20, 699, 30), 'agrees', 'a newer statement that agrees');
select test.incidents_are('', 'closes it');
select is(pg_temp.state('off', 20, 699.02, 30), 'differs', 'two cents are past the default tolerance');
select earmark.configure('reconcile_tolerance', '5');
select is(pg_temp.state('near', 20, 694, 30), 'agrees', 'a wider one covers cash');
select is(pg_temp.state('a share', 20, 699, 29.999), 'differs', 'but never shares');
select earmark.configure('reconcile_tolerance', '0.01');
select test.go(21);
select is(pg_temp.state('fourth', 21, 699, 30), 'agrees', 'the right figures agree again');

select test.start(1);
select test.go(30);
select is(pg_temp.state('all', 30, 700, 60, account => null), 'differs', 'a venue''s statement is of the sum');
select is((
    select count(*) from earmark.breaks
    where account_id is null
), 1::bigint, 'only the shares differ');
select earmark.record_split('split', 'XYZ', test.at(25), 2, 1);
select earmark.sweep();
select earmark.sweep();
select is_empty('select from earmark.incidents where resolved_at is null', 'a split that is recorded late explains it');

select
    test.refuses(
        format($$earmark.report_balances('broker', 'bad', test.at(0), 0, %L)$$, positions), 'MK001', positions
    )
from unnest(array['[]', '{"A": "ten"}', '{"A": null}', '{"A": 1, "a": 2}', '{"": 1}', '{"A": 1e20}']) as positions;
select test.refuses($$pg_temp.state('ahead', 3600, 0, 0)$$, 'MK001', 'a statement of the future');
select test.refuses(
    $$earmark.report_balances('paper', 's', test.at(0), 0, '{}', test.me())$$, 'MK001', 'another venue''s account'
);

select books_test.finish();
rollback;
