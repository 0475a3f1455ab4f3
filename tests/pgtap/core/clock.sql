-- All logic reads one clock, which can be frozen only where that is allowed.
begin;
select no_plan();

select ok(earmark.clock() between now() and clock_timestamp(), 'the clock is the server''s');
select test.refuses('earmark.set_clock(test.at(0))', 'MK007', 'and cannot be set');
select earmark.configure('allow_set_clock', 'on');
select earmark.set_clock(test.at(0));
select is(earmark.clock(), test.at(0), 'until that is allowed');
select earmark.set_clock(test.at(-5));
select is(earmark.clock(), test.at(-5), 'a backtest may start again');
select earmark.open_account('ann', 5);
select is(min(posted_at), test.at(-5), 'the ledger goes by it') from earmark.ledger;
select earmark.set_clock(null);
select ok(earmark.clock() between now() and clock_timestamp(), 'null frees it');
select earmark.set_clock(test.at(0));
select earmark.configure('allow_set_clock', 'off');
select test.refuses('earmark.set_clock(test.at(1))', 'MK007', 'once that is forbidden again, it cannot be moved');
select ok(earmark.set_clock(null) between now() and clock_timestamp(), 'but it can be freed');
select lives_ok('select earmark.set_clock(null)', 'any number of times');
select matches(earmark.version(), '^\d+\.\d+\.\d+$', 'the engine has a version');

select test.finish();
rollback;
