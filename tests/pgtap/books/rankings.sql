-- A stored ranking says how old it is, and the sweep renews it if asked to.
begin;
select no_plan();

select test.start(100);
select earmark.open_account('bob', 200, 'broker');
select earmark.open_account('cy', 999);
select is_empty('select from earmark.rankings', 'nothing is stored unasked');
select is(earmark.refresh_rankings('broker'), test.at(0), 'a refresh gives its time');
select set_eq(
    'select venue, rank, account_id, equity from earmark.rankings',
    $$select * from earmark.leaderboard where venue = 'broker'$$, 'it is that venue''s leaderboard'
);

create temporary view ann as
select
    rank,
    ranked_at
from earmark.rankings
where account_id = 'ann';

select earmark.deposit('ann', 'more', 500);
select test.sweep_at(60);
select results_eq('table ann', 'values (2::bigint, test.at(0))', 'it stays as it was');
select earmark.refresh_rankings('broker', '5 seconds');
select earmark.deposit('bob', 'more', 500);
select test.sweep_at(64);
select results_eq('table ann', 'values (1::bigint, test.at(60))', 'with an interval it stays until that has passed');
select test.sweep_at(65);
select results_eq('table ann', 'values (2::bigint, test.at(65))', 'and is then renewed');
select earmark.refresh_rankings('broker');
select test.sweep_at(999);
select results_eq('table ann', 'values (2::bigint, test.at(65))', 'until a refresh names none');

select books_test.finish();
rollback;
