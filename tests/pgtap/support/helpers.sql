-- Shorthand for the pgTAP files. A file runs in one transaction, and may hold several stories: each begins
-- with test.start(), which opens a new account at the channel 'broker' and puts the clock back to second 0.
-- Unless a call says otherwise, it is about that account, the order 'a', and the symbol XYZ at 10.
create schema test;
grant usage on schema test to public;

create function test.at(seconds numeric) returns timestamptz language sql immutable
return timestamptz '2030-01-07 15:00+00' + make_interval(secs => seconds);

create function test.me() returns text language sql stable
return current_setting('test.account');

create function test.go(seconds numeric) returns void language sql as $$
    select earmark.set_clock(test.at(seconds));
$$;

-- A venue reports the past, so the clock moves on to a time that a report names.
create function test.past(seconds numeric) returns timestamptz language sql as $$
    select earmark.set_clock(greatest(earmark.clock(), test.at(seconds)));
    select test.at(seconds);
$$;

create function test.sweep_at(seconds numeric) returns void language sql as $$
    select test.go(seconds);
    select earmark.sweep();
$$;

create function test.start(cash numeric default 2000) returns void language sql as $$
    select earmark.configure('allow_set_clock', 'on');
    select test.go(0);
    select earmark.create_channel('broker', 'venue');
    select set_config('test.account', 'ann' || coalesce(nullif(count(*), 0)::text, ''), true)
    from earmark.accounts;
    select earmark.open_account(test.me(), cash, 'broker');
$$;

-- What an adapter would claim now, as "kind" or "kind#attempt", in order.
create function test.claim(lease interval default '10 seconds') returns text language sql as $$
    select coalesce(string_agg(m.kind || coalesce('#' || nullif(m.attempt, 1), ''), ' '), '')
    from earmark.claim_messages('broker', 100, lease, test.me()) as m;
$$;

create function test.message(kind text, order_id text default 'a') returns earmark.messages language sql as $$
    select * from earmark.messages as m where m.account_id = test.me() and m.kind = $1 and m.order_id = $2;
$$;

-- The client's calls. An order from buy() or sell() has left the database: its submit is claimed.

create function test.buy(quantity numeric default 100, limit_price numeric default 10, id text default 'a')
returns void language sql as $$
    select earmark.place_order(test.me(), id, 'XYZ', 'buy', quantity, limit_price);
    select test.claim();
$$;

create function test.sell(quantity numeric default 100, limit_price numeric default 10, id text default 'a')
returns void language sql as $$
    select earmark.place_order(test.me(), id, 'XYZ', 'sell', quantity, limit_price);
    select test.claim();
$$;

create function test.own(quantity numeric default 100, price numeric default 8) returns void language sql as $$
    select earmark.deposit_shares(test.me(), 'shares', 'XYZ', quantity, price, test.at(-86400));
$$;

create function test.cancel(id text default 'a') returns text language sql as $$
    select state from earmark.cancel_order(test.me(), id);
$$;

create function test.amend(amend_id text, quantity numeric, limit_price numeric default null)
returns text language sql as $$
    select state from earmark.amend_order(test.me(), 'a', amend_id, quantity, limit_price);
$$;

-- The venue's reports. `at` is a second.

create function test.accepted(venue_order_id text default null, id text default 'a') returns text language sql
return earmark.report_accepted(test.me(), id, venue_order_id);

create function test.fill(
    fill_id text, quantity numeric, price numeric default 10, at numeric default 1, fee numeric default 0,
    id text default 'a'
) returns text language sql
return earmark.report_fill(test.me(), id, fill_id, quantity, price, test.past(at), fee);

create function test.correct(
    fill_id text, correction_id text, quantity numeric, price numeric default 10, at numeric default 2,
    fee numeric default 0, id text default 'a'
) returns text language sql
return earmark.report_correction(test.me(), id, fill_id, correction_id, quantity, price, test.past(at), fee);

create function test.cancelled(at numeric default 5, total numeric default null, id text default 'a')
returns text language sql
return earmark.report_cancelled(test.me(), id, test.past(at), total);

create function test.amended(
    amend_id text, quantity numeric default null, limit_price numeric default null, at numeric default 3
) returns text language sql
return earmark.report_amended(test.me(), 'a', amend_id, test.past(at), quantity, limit_price);

create function test.status(total numeric, at numeric default 5) returns text language sql
return earmark.report_status(test.me(), 'a', total, test.past(at));

-- Tells a story once for each order in which its facts can arrive, and delivers each fact twice. `scene` and the
-- facts are calls, and `outcome` is a query of one value. Returns the outcomes that occurred.
create function test.in_every_order(scene text, facts text[], outcome text) returns setof text language plpgsql as $$
declare
    arrival integer[];
    fact integer;
    seen text;
    outcomes text[];
begin
    for arrival in
        with recursive partial (so_far) as (
            select array[]::integer[]
            union all
            select so_far || n from partial, generate_series(1, cardinality(facts)) as n where n <> all(so_far)
        )
        select so_far from partial where cardinality(so_far) = cardinality(facts)
    loop
        perform test.start();
        execute 'select ' || scene;
        foreach fact in array arrival || arrival loop
            execute 'select ' || facts[fact];
        end loop;
        execute 'select ' || outcome into seen;
        outcomes := outcomes || seen;
    end loop;
    return query select distinct unnest(outcomes);
end;
$$;

-- The operator's calls.

create function test.incident(kind text) returns bigint language sql as $$
    select max(i.incident_id) from earmark.incidents as i where i.account_id = test.me() and i.kind = $1;
$$;

create function test.resolve(kind text, action text) returns void language sql as $$
    select earmark.resolve_incident(test.incident(kind), action, 'Checked with the venue.');
$$;

-- Assertions. `expected` names only the columns that matter: 'state=filled reserved=0 reason=null'.

create function test.row_is(actual jsonb, expected text, description text) returns text language sql as $$
    select is(
        string_agg(
            name || '=' || case jsonb_typeof(actual -> name)
                when 'number' then trim_scale((actual ->> name)::numeric)::text
                when 'null' then 'null'
                else coalesce(actual ->> name, '(absent)')
            end,
            ' ' order by ordinal
        ),
        expected,
        description
    )
    from string_to_table(expected, ' ') with ordinality as pairs (pair, ordinal), split_part(pair, '=', 1) as name;
$$;

create function test.the_order(id text default 'a') returns earmark.orders language sql as $$
    select * from earmark.orders as o where o.account_id = test.me() and o.order_id = id;
$$;

create function test.order_is(expected text, description text, id text default 'a') returns text language sql
return test.row_is(to_jsonb(test.the_order(id)), expected, description);

create function test.account_is(expected text, description text) returns text language sql as $$
    select test.row_is(
        (select to_jsonb(a) from earmark.accounts as a where a.account_id = test.me()), expected, description
    );
$$;

create function test.position_is(expected text, description text) returns text language sql as $$
    select test.row_is(
        (select to_jsonb(p) from earmark.positions as p where p.account_id = test.me() and p.symbol = 'XYZ'),
        expected, description
    );
$$;

-- The kinds of the account's open incidents, in alphabetical order.
create function test.incidents_are(expected text, description text) returns text language sql as $$
    select is(coalesce(string_agg(i.kind collate "default", ' ' order by i.kind), ''), expected, description)
    from earmark.incidents as i
    where i.account_id = test.me() and i.resolved_at is null;
$$;

-- The kinds of the account's unanswered messages, in alphabetical order.
create function test.outbox_is(expected text, description text) returns text language sql as $$
    select is(coalesce(string_agg(m.kind collate "default", ' ' order by m.kind), ''), expected, description)
    from earmark.messages as m
    where m.account_id = test.me();
$$;

create function test.refuses(call text, code text, description text) returns text language sql as $$
    select throws_ok('select ' || call, code::char(5), null, description);
$$;

-- Every stored row with its place, so that even a write that changes no value shows.
create function test.snapshot() returns text language plpgsql security definer as $$
declare
    relation regclass;
    part text;
    whole text := '';
begin
    for relation in
        select c.oid from pg_class as c
        where c.relnamespace = 'earmark_private'::regnamespace and c.relkind = 'r'
        order by c.oid
    loop
        execute format('select string_agg(t.ctid || t::text, '''' order by t.ctid) from %s as t', relation)
        into part;
        whole := md5(concat(whole, part));
    end loop;
    return whole;
end;
$$;

create function test.writes_nothing(call text, description text) returns text language plpgsql as $$
declare
    before text := test.snapshot();
begin
    execute 'select ' || call;
    return is(test.snapshot(), before, description);
end;
$$;

create function test.finish() returns setof text language plpgsql as $$
begin
    return next is_empty('select * from earmark.check_invariants()', 'the invariants hold');
    return query select finish();
end;
$$;
