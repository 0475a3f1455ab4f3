-- A dividend that is both recorded and booked as income opens an incident, whichever comes first.
begin;
select no_plan();

create function market.holder() returns void language sql as $$
    select market.start('broker', '06-02 12:00');
    select earmark.deposit_shares(test.me(), 'held', market.symbol(), 100, 50, effective_at => market.at('02-03'));
$$;

create function market.dividend() returns void language sql as $$
    select earmark.record_dividend(test.me(), market.symbol(), market.at('03-03'), 0.12345);
    select market.sweep();
$$;

create function market.income(id text, amount numeric default 12.35, day text default '03-20')
returns void language sql as $$
    select earmark.record_income(test.me(), id, amount, market.symbol(), effective_at => market.at(day));
$$;

select market.holder();
select market.income('by hand');
select market.dividend();
select test.incidents_are('double_dividend', 'the income comes first, rounded to the cent');
select earmark.deposit_shares(test.me(), 'late', market.symbol(), 1, 50, effective_at => market.at('02-04'));
select market.sweep();
select test.incidents_are('double_dividend', 'it stays open when a late fact changes what is paid');
select earmark.void_action(test.me(), 'The broker pays it.');
select market.sweep();
select test.incidents_are('', 'voiding the dividend closes it');

select market.holder();
select market.dividend();
select market.income('other amount', 12.36);
select market.income('too early', day => '03-01');
select market.income('too late', day => '05-05');
select earmark.record_income(test.me(), 'interest', 12.35, effective_at => market.at('03-20'));
select test.incidents_are('', 'other income is no dividend');
select market.income('by hand');
select test.incidents_are('double_dividend', 'the dividend comes first');
select alike(i.detail, '%same amount as by hand. %', 'it names the transfer')
from earmark.incidents as i
where i.account_id = test.me();

select earmark.resolve_incident(i.incident_id, 'dismiss', 'A special dividend.')
from earmark.incidents as i
where i.account_id = test.me();
select market.income('by hand');
select market.income('more', 1);
select earmark.record_dividend('next', market.symbol(), market.at('06-01'), 0.12345);
select market.sweep();
select test.incidents_are('', 'it stays dismissed');

select market.finish();
rollback;
