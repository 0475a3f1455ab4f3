begin;
select plan(3);
select paper_test.start();

select earmark.place_order('a', n::text, 'AAPL', 'buy', 1) from generate_series(1, 3) as n;
select earmark_paper.step('a');
select isnt((select stale_from from earmark_private.positions), null, 'fills at one instant leave the cost to replay');

create or replace function earmark_private.replayed_basis(account_id text, symbol text)
returns earmark_private.basis language plpgsql stable as $$ begin raise exception 'replayed'; end; $$;
select throws_ok('select average_cost from earmark.positions', 'replayed');
select is((select equity from earmark.leaderboard), 10000::numeric, 'the leaderboard does without');

select finish();
rollback;
