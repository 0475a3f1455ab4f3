-- Cash moves in and out once for each transfer id, by balanced entries.
begin;
select no_plan();

select test.start(1000);
select test.writes_nothing(
    $$earmark.open_account('ann', 1000.00, 'broker')$$, 'opening again changes nothing'
);
select test.refuses($$earmark.open_account('ann', 999, 'broker')$$, 'MK003', 'other cash conflicts');
select test.refuses($$earmark.open_account('ann', 1000)$$, 'MK003', 'and so does another venue');
select test.row_is(
    to_jsonb(earmark.open_account('bob')),
    'venue=paper available=0 funded=0',
    'by default: paper, and no cash'
);
select test.refuses($$earmark.open_account('bob', 1)$$, 'MK003', 'no cash is content too');
select earmark.create_channel('stock', 'participant');
select test.refuses($$earmark.open_account('cy', 0, 'stock')$$, 'MK001', 'an account trades at a venue');

select test.row_is(to_jsonb(earmark.deposit('ann', 'in', 500)), 'available=1500 funded=1500', 'a deposit');
select test.row_is(
    to_jsonb(earmark.withdraw('ann', 'out', 300)), 'available=1200 funded=1200 spent=0', 'a withdrawal'
);
select test.row_is(
    to_jsonb(earmark.charge_fee('ann', 'fee', 50, 'data')), 'available=1150 funded=1200 spent=50', 'a fee'
);
select is((earmark.deposit('ann', 'in', 500)).available, 1150.0, 'a repeat returns the present row');
select is((earmark.open_account('ann', 1000, 'broker')).available, 1150.0, 'of the opening too');
select test.writes_nothing(
    $$earmark.charge_fee('ann', 'fee', 50, 'other words')$$, 'a reason is not content'
);
select test.refuses($$earmark.deposit('ann', 'in', 501)$$, 'MK003', 'an amount is');
select test.refuses($$earmark.withdraw('ann', 'in', 500)$$, 'MK003', 'and a direction');
select test.refuses(
    $$earmark.deposit_shares('ann', 'in', 'XYZ', 500, 1)$$, 'MK003', 'shares use the same ids'
);
select is((earmark.deposit('bob', 'in', 7)).available, 7.0, 'another account has its own');

select test.buy();
select test.refuses($$earmark.withdraw('ann', 'all', 150.01)$$, 'MK005', 'reserved cash cannot be withdrawn');
select is((earmark.withdraw('ann', 'all', 150)).available, 0.0, 'the rest can, and a refusal uses up no id');
select test.writes_nothing(
    $$earmark.withdraw('ann', 'all', 150)$$, 'a repeat is recognised before the funds are checked'
);
select test.row_is(
    to_jsonb(earmark.charge_fee('ann', 'more', 20)), 'available=0 shortfall=20', 'a fee has already happened'
);
select test.incidents_are('shortfall', 'and can leave a shortfall');
select set_eq(
    $$select book, sum(amount) from earmark.ledger where account_id = 'ann' group by book$$,
    $$values ('funding', -1050), ('available', -20), ('reserved', 1000), ('spent', 70)$$,
    'the ledger sums to the balances'
);
select is_empty(
    'select from earmark.ledger group by account_id, entry_id having sum(amount) <> 0', 'each entry balances'
);

select test.finish();
rollback;
