-- Shares leave at cost or for proceeds, income is no deposit, and a transfer has its own time.
begin;
select no_plan();

select test.start(100);
select books_test.own(10, 8);
select books_test.place('sell', 4, 9);
select test.go(1);
select test.refuses(
    $$earmark.withdraw_shares(test.me(), 'out', books_test.symbol(), 7)$$, 'MK005', 'reserved shares cannot leave'
);
select earmark.withdraw_shares(test.me(), 'out', books_test.symbol(), 2);
select is(books_test.books(), '100; ~ 8 at 8, 0', 'free shares leave at cost');
select test.writes_nothing($$earmark.withdraw_shares(test.me(), 'out', books_test.symbol(), 2)$$, 'once');
select test.refuses(
    $$earmark.withdraw_shares(test.me(), 'out', books_test.symbol(), 2, 0)$$, 'MK003', 'proceeds are content'
);
select test.refuses(
    $$earmark.withdraw_shares(test.me(), 'early', books_test.symbol(), 1, effective_at => test.at(-1))$$, 'MK005',
    'shares cannot leave before they came'
);
select earmark.withdraw_shares(test.me(), 'merger', books_test.symbol(), 5, 60);
select is(books_test.books(), '160; ~ 3 at 8, 20', 'a disposal realises its profit');
select test.incidents_are('shortfall', 'and is booked although a sale holds the shares');

select earmark.record_income(test.me(), 'interest', 2, reason => 'Interest');
select earmark.record_income(test.me(), 'paid', 3, books_test.symbol());
select test.account_is('income=5 funded=100 spent=-65', 'income lowers spent');
select books_test.position_is('income=3', 'and with a symbol is that position''s');

select test.start(0);
select books_test.own(10, 8);
select books_test.split(2, 1, 10);
select books_test.dividend(1, 12);
select test.go(20);
select earmark.deposit_shares(test.me(), 'old', books_test.symbol(), 5, 8, effective_at => test.at(5));
select is(books_test.books(), '30; ~ 30 at 4, 0', 'a deposit is in the shares of its effective_at');
select earmark.deposit_shares(test.me(), 'new', books_test.symbol(), 10, 4, acquired_at => test.at(5));
select is(books_test.books(), '30; ~ 40 at 4, 0', 'acquired_at takes it across no action');
select test.refuses(
    $$earmark.withdraw_shares(test.me(), 'out', books_test.symbol(), 16, effective_at => test.at(6))$$, 'MK005',
    'a withdrawal is in the shares of its time'
);
select earmark.withdraw_shares(test.me(), 'out', books_test.symbol(), 15, effective_at => test.at(6));
select is(books_test.books(), '0; ~ 10 at 4, 0', 'and what had left is neither split nor paid');

select test.refuses($$earmark.deposit(test.me(), 'd', 1, effective_at => test.at(21))$$, 'MK001', 'not the future');
select earmark.deposit(test.me(), 'd', 1, 'Pocket money', test.at(3));
select test.writes_nothing($$earmark.deposit(test.me(), 'd', 1)$$, 'the time and the reason are no content');
select results_eq(
    $$select effective_at, posted_at, reason, acted_by from earmark.activity where reference = 'd'$$,
    $$values (test.at(3), test.at(20), 'Pocket money', session_user::text collate "default")$$, 'the activity has both'
);

select test.start(0);
select books_test.own(10, 8);
select test.go(20);
select earmark.withdraw_shares(test.me(), 'out', books_test.symbol(), 10);
select earmark.withdraw_shares(test.me(), 'sold', books_test.symbol(), 5, 50, test.at(5));
select books_test.sweep();
select books_test.position_is('quantity=-5 realized_pnl=10', 'shares that left at cost realise nothing, even too many');
select is_empty('select * from earmark.check_invariants(test.me())', 'as the audit knows');

select test.start(0);
select books_test.own(10, 8);
select books_test.split(2, 1, 10);
select books_test.rename(12);
select test.go(20);
select earmark.withdraw_shares(test.me(), 'sold', books_test.symbol('.N'), 12, 60, test.at(15));
select earmark.deposit_shares(test.me(), 'more', books_test.symbol('.N'), 50, 4);
select throws_like(
    $$select earmark.withdraw_shares(test.me(), 'out', books_test.symbol(), 5, effective_at => test.at(5))$$,
    'quantity must be at most the 4 % that was held at %, got 5', 'shares that a later sale used cannot leave'
);
select earmark.withdraw_shares(test.me(), 'out', books_test.symbol(), 4, effective_at => test.at(5));
select is(books_test.books(), '60; ~.N 50 at 4, 12', 'the rest can, and the sale keeps its profit');

select is((select currency from earmark.open_account('euro', currency => 'eur')), 'EUR', 'an account has a currency');
select test.refuses($$earmark.open_account('euro', currency => 'USD')$$, 'MK003', 'for ever');

select books_test.finish();
rollback;
