begin;
select plan(8);

-- A year of closes, from 101 up by one a session, is loaded ahead of the clock.
select market.start(local_time => '01-02 12:00');
select earmark.set_closes(jsonb_agg(jsonb_build_object('symbol', 'ACME', 'as_of', closes_at, 'price', 100 + number)))
from (select
    closes_at,
    rank() over (order by day) as number
from earmark.sessions) as numbered;
select earmark.set_instrument('ACME', 'NY');

create function market.run(run text) returns text language plpgsql as $$
declare
    venue text;
begin
    perform market.go('01-02 12:00');
    foreach venue in array '{last_price,next_price}'::text[] loop
        perform earmark.open_account(run || venue, 10000, venue);
        perform earmark.place_order(run || venue, 'buy', 'ACME', 'buy', 1);
        perform earmark.deposit_shares(run || venue, 'shares', 'ACME', 1, 1, earmark.clock());
        perform earmark.place_order(run || venue, 'sell', 'ACME', 'sell', 1, 110);
    end loop;
    perform market.sweep();
    -- Many changes, so that the list is cleared, and the closes ahead must wake the orders by themselves.
    perform earmark.set_price('S' || n, 1) from generate_series(1, 20) as n;
    perform earmark.set_clock(s.closes_at), market.sweep()
    from earmark.sessions as s
    where s.day between '2025-01-02' and '2025-01-20';
    perform market.sweep_at('12-31 17:00');
    return (
        select string_agg(trim_scale(f.price)::text, ' ' order by f.account_id, f.order_id)
        from earmark.fills as f
        where f.account_id ^@ run
    );
end;
$$;

select is(market.run('first '), '101 110 102 110', 'a run trades at the prices of its time');
select is(price, 360::numeric, 'and ends at December''s') from earmark.prices
where symbol = 'ACME';
select is(market.run('second '), '101 110 102 110', 'a second run trades at January''s again');
select is(count(*), 260::bigint, 'every close is kept') from earmark.closes
where symbol = 'ACME';

select earmark.set_price('ACME', 103.5, market.at('01-02 16:00'), 'end_of_day');
select earmark.set_price('ACME', 110.5, market.at('01-13 16:00'), 'end_of_day');
select is(market.run('third '), '101 110.5 103.5 110.5', 'a run after a restating sees only the new figures');

select market.go('02-03 12:00');
select earmark.place_order('third next_price', 'later', 'ACME', 'buy', 1, 1);
select market.sweep();
select is((earmark.sweep()).next_due_at, market.at('02-03 16:00'), 'the sweep says when the next close is due');

select market.finish();
rollback;
