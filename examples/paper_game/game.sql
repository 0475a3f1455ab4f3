-- A paper-trading game, laid over Earmark. Run it once, as the role that installed Earmark:
--
--     psql -v ON_ERROR_STOP=1 --single-transaction -f game.sql
--
-- The gateway exposes schema `game` and nothing else. Players get no Earmark role: they reach Earmark only
-- through the functions here, which take the account from the gateway's verified claims.

-- Supabase has the first two already, and roles belong to the whole cluster.
do $$
declare
    role_name text;
begin
    foreach role_name in array array['anon', 'authenticated', 'game_owner'] loop
        if to_regrole(role_name) is null then
            execute format('create role %I nologin', role_name);
        end if;
    end loop;
    -- By name: some versions of Supabase crash on the keyword CURRENT_USER in a grant.
    execute format('grant game_owner to %I', current_user);
end;
$$;

-- The game's own role can open accounts and trade. It cannot report, set a price or move the clock.
grant earmark_client, earmark_cashier to game_owner;
create schema game authorization game_owner;
create schema game_private authorization game_owner;
set role game_owner;

-- Who is playing ------------------------------------------------------------------------------------------

-- The handle is random, so it says nothing of who the player is, or of when they joined.
create table game_private.players (
    subject text primary key,
    handle text not null unique,
    account_id text collate "C" not null unique generated always as ('game:' || handle) stored
);

-- PostgREST puts the token's claims in this setting, as JSON. It is '' on a connection that has served before.
create function game_private.subject()
returns text language plpgsql stable as $$
declare
    subject text := nullif(current_setting('request.jwt.claims', true), '')::jsonb ->> 'sub';
begin
    if coalesce(subject, '') = '' then
        raise exception 'sign in first: the request has no "sub" claim' using errcode = 'insufficient_privilege';
    end if;
    return subject;
end;
$$;

create function game_private.me()
returns game_private.players language plpgsql stable as $$
declare
    signed_in constant text := game_private.subject();
    player game_private.players;
begin
    select * into player from game_private.players as p where p.subject = signed_in;
    if not found then
        raise exception 'join the game first' using errcode = 'insufficient_privilege', hint = 'Call game.join().';
    end if;
    return player;
end;
$$;

-- What a player does --------------------------------------------------------------------------------------

-- A second tab's insert waits for the first to commit, and then finds its row.
create function game.join()
returns text language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    signed_in constant text := game_private.subject();
    player game_private.players;
begin
    while player.subject is null loop  -- again only if the handle was taken
        insert into game_private.players (subject, handle)
        values (signed_in, 'trader-' || left(gen_random_uuid()::text, 8))
        on conflict do nothing;
        select * into player from game_private.players as p where p.subject = signed_in;
    end loop;
    perform earmark.open_account(player.account_id, 100000, 'paper');
    return player.handle;
end;
$$;

-- Earmark keeps no index of finished orders by time, which every order would pay for. This is the game's.
create table game_private.placements (
    account_id text collate "C",
    placed_at timestamptz,
    order_id text collate "C",
    primary key (account_id, placed_at, order_id)
);

-- The screen makes up `order_id` before it sends, so that a double click places one order.
create function game.place_order(
    order_id text, symbol text, side text, quantity numeric, limit_price numeric default null,
    time_in_force text default 'gtc'
)
returns setof earmark.orders language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    account text := (game_private.me()).account_id;
begin
    insert into game_private.placements (account_id, placed_at, order_id)
    select o.account_id, o.placed_at, o.order_id
    from earmark.place_order(account, order_id, symbol, side, quantity, limit_price, time_in_force) as o
    on conflict do nothing;
    perform earmark_paper.step(account);
    return query select * from earmark.orders as o where o.account_id = account and o.order_id = place_order.order_id;
end;
$$;

create function game.cancel_order(order_id text)
returns setof earmark.orders language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    account text := (game_private.me()).account_id;
begin
    perform earmark.cancel_order(account, order_id);
    perform earmark_paper.step(account);
    return query select * from earmark.orders as o where o.account_id = account and o.order_id = cancel_order.order_id;
end;
$$;

-- What a player reads -------------------------------------------------------------------------------------
--
-- A view's functions run as its reader, and Earmark's views call some that players may not. So each view
-- here stands on a function that runs as the game. No filter of a player's ever sees another's row.

create function game_private.portfolio()
returns setof earmark.portfolios language sql stable security definer set search_path = pg_catalog, pg_temp as $$
    select * from earmark.portfolios where account_id = (select m.account_id from game_private.me() as m);
$$;

create function game_private.cash()
returns setof earmark.accounts language sql stable security definer set search_path = pg_catalog, pg_temp as $$
    select * from earmark.accounts where account_id = (select m.account_id from game_private.me() as m);
$$;

create view game.portfolio as
select p.equity, p.cash, c.available, c.reserved, p.market_value
from game_private.portfolio() as p cross join game_private.cash() as c;

create function game_private.positions()
returns setof earmark.positions language sql stable security definer set search_path = pg_catalog, pg_temp as $$
    select * from earmark.positions where account_id = (select m.account_id from game_private.me() as m);
$$;

create view game.positions as
select symbol, quantity, reserved_quantity, average_cost, price, market_value, unrealized_pnl, realized_pnl
from game_private.positions();

create function game_private.watchlist()
returns setof earmark.watchlist language sql stable security definer set search_path = pg_catalog, pg_temp as $$
    select * from earmark.watchlist where account_id = (select m.account_id from game_private.me() as m);
$$;

create view game.watchlist as
select symbol, price, as_of, fresh, change, change_percent, quantity, market_value
from game_private.watchlist();

create function game_private.open_orders()
returns setof earmark.orders language sql stable security definer set search_path = pg_catalog, pg_temp as $$
    select * from earmark.orders where live and account_id = (select m.account_id from game_private.me() as m);
$$;

create view game.open_orders as
select order_id, symbol, side, state, quantity, filled_quantity, limit_price, reserved, waiting_for, placed_at
from game_private.open_orders();

create function game_private.my_account()
returns text language sql stable security definer set search_path = pg_catalog, pg_temp as $$
    select m.account_id from game_private.me() as m;
$$;

create function game_private.finished_order(wanted text)
returns setof earmark.orders rows 1 language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
declare
    account text := (game_private.me()).account_id;
begin
    return query select * from earmark.orders as o where o.account_id = account and o.order_id = wanted and not o.live;
end;
$$;

-- A function would return the whole history before any limit applied. This view fetches one order at a time, newest
-- first, and its barrier keeps a player's filters off the other players' placements.
create view game.finished_orders with (security_barrier) as
select
    o.order_id, o.symbol, o.side, o.state, o.reason, o.quantity, o.filled_quantity, o.average_price, o.spent,
    o.released, p.placed_at
from (
    select placed_at, order_id from game_private.placements
    where account_id = (select game_private.my_account())
    order by placed_at desc
) as p
cross join lateral game_private.finished_order(p.order_id) as o
order by p.placed_at desc;

create function game.timeline(order_id text)
returns table (version integer, at timestamptz, summary text)
language sql stable security definer set search_path = pg_catalog, pg_temp as $$
    select t.version, t.received_at, t.summary
    from game_private.me() as m
    inner join earmark.timeline as t on m.account_id = t.account_id and t.order_id = timeline.order_id
    order by t.version;
$$;

-- Ranked again, because the paper venue may have accounts that are not the game's.
create function game_private.leaderboard()
returns table (rank bigint, handle text, equity numeric, is_me boolean)
language sql stable security definer set search_path = pg_catalog, pg_temp as $$
    select rank() over (order by l.equity desc), p.handle, l.equity, p.subject = me.subject
    from game_private.subject() as me (subject)
    cross join earmark.leaderboard as l
    inner join game_private.players as p on l.account_id = p.account_id
    where l.venue = 'paper';
$$;

create view game.leaderboard as
select rank, handle, equity, is_me from game_private.leaderboard();

-- Who may -------------------------------------------------------------------------------------------------

-- A visitor (anon) gets nothing. A player cannot name anything in game_private, for want of USAGE on it.
revoke all on all functions in schema game, game_private from public;
grant usage on schema game to authenticated;
grant select on all tables in schema game to authenticated;
grant execute on all functions in schema game to authenticated;
grant execute on function
game_private.portfolio, game_private.cash, game_private.positions, game_private.watchlist,
game_private.open_orders, game_private.my_account, game_private.finished_order, game_private.leaderboard
to authenticated;

reset role;
