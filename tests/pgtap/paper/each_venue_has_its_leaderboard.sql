begin;
select plan(2);

select earmark.create_paper_venue('spring');
select earmark.create_paper_venue('autumn', 'next_price');
select earmark.open_account('ann', 300);
select earmark.open_account('bob', 100, 'spring');
select earmark.open_account('cy', 200, 'spring');
select earmark.open_account('di', 50, 'autumn');
select
    is(
        string_agg(format('%s %s %s', venue, rank, account_id), ', ' order by venue, rank),
        'autumn 1 di, paper 1 ann, spring 1 cy, spring 2 bob', 'a player is ranked among those of the same venue'
    )
from earmark.leaderboard;
select paper_test.books_are_right();

select finish();
rollback;
