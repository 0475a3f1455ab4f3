-- For the tests of calendars and of the paper venues that follow one. Symbols trade in New York in 2025, on weekdays
-- from 9:30 to 16:00. 27 November is a holiday, and the 28th ends at 13:00. Times are local: '03-04 14:00'.
-- Each story begins with market.start(), which opens a new account with 10,000, and gives it a symbol of its own.
create schema market;

create function market.at(local_time text) returns timestamptz language sql stable
return ('2025-' || local_time)::timestamp at time zone 'America/New_York';

create function market.sessions(first_day date, last_day date) returns jsonb language sql as $$
    select jsonb_agg(jsonb_build_object(
        'day', d::date,
        'opens_at', (d + '09:30') at time zone 'America/New_York',
        'closes_at', (d + case d when '2025-11-28' then time '13:00' else '16:00' end) at time zone 'America/New_York'
    ))
    from generate_series(first_day::timestamp, last_day::timestamp, '1 day') as d
    where extract(isodow from d) < 6 and d <> '2025-11-27';
$$;

create function market.symbol() returns text language sql stable
return upper(test.me());

create function market.sweep() returns void language sql as $$
    select paper_test.drain();
$$;

-- Moves the clock, and does not sweep.
create function market.go(local_time text) returns void language sql as $$
    select earmark.set_clock(market.at(local_time));
$$;

create function market.sweep_at(local_time text) returns void language sql as $$
    select market.go(local_time);
    select market.sweep();
$$;

create function market.close(day text, price numeric) returns void language sql as $$
    select earmark.set_price(market.symbol(), price, s.closes_at, 'end_of_day')
    from earmark.sessions as s
    where s.calendar = 'NY' and s.day = ('2025-' || close.day)::date;
$$;

create function market.live(local_time text, price numeric) returns void language sql as $$
    select market.go(local_time);
    select earmark.set_price(market.symbol(), price);
$$;

-- It is Tuesday 4 March at 14:00 unless told, and the session before closed at 50. The account holds 100 shares.
create function market.start(venue text default 'next_price', local_time text default '03-04 14:00')
returns void language sql as $$
    select earmark.cancel_order(o.account_id, o.order_id) from earmark.orders as o where o.live;
    select earmark.configure('allow_set_clock', 'on'), earmark.configure('paper_partial_rate', '0');
    select market.go(local_time);
    select earmark.set_sessions('NY', market.sessions('2025-01-01', '2025-12-31'))
    where not exists (select from earmark.sessions);
    select earmark.create_paper_venue(kind, kind) from unnest('{next_price,last_price}'::text[]) as kind;
    select earmark.create_channel('broker', 'venue');
    select set_config('test.account', 'story' || count(*), true) from earmark.accounts;
    select earmark.open_account(test.me(), 10000, venue), earmark.set_instrument(market.symbol(), 'NY');
    select earmark.deposit_shares(test.me(), 'shares', market.symbol(), 100, 50, market.at('01-01'));
    select earmark.set_price(market.symbol(), 50, max(s.closes_at), 'end_of_day')
    from earmark.sessions as s
    where s.closes_at < earmark.clock();
$$;

create function market.place(
    side text, quantity numeric default 10, limit_price numeric default null, time_in_force text default 'gtc',
    stop_price numeric default null, id text default 'a', parent text default null, oco_with text default null,
    amount numeric default null
) returns void language sql as $$
    select earmark.place_order(
        test.me(), id, market.symbol(), side, quantity, limit_price, time_in_force, stop_price => stop_price,
        parent_order_id => parent, oco_with => oco_with, amount => amount
    );
$$;

-- An order's state, then its reason or its fills: 'cancelled expired', 'filled 10 at 52 on 03-04 16:00'.
create function market.outcome(id text default 'a') returns text language sql as $$
    select concat_ws(' ', o.state, o.reason, (
        select string_agg(format(
            '%s at %s on %s', f.quantity, trim_scale(f.price),
            to_char(f.executed_at at time zone 'America/New_York', 'MM-DD HH24:MI')
        ), ', ' order by f.executed_at)
        from earmark.fills as f
        where f.account_id = o.account_id and f.order_id = o.order_id and f.quantity > 0
    ))
    from test.the_order(id) as o;
$$;

create function market.finish() returns setof text language sql as $$
    select is_empty('select * from earmark_paper.failing_orders', 'no turn has failed')
    union all
    select paper_test.books_are_right()
    union all
    select finish();
$$;
