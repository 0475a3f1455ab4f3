-- For the tests of corporate actions and the books, beside helpers.sql. An action concerns every account, so each story
-- trades a symbol of its own: its account's id in upper case. A suffix gives it another. Times are seconds.
create schema books_test;

create function books_test.symbol(suffix text default '') returns text language sql
return upper(test.me()) || suffix;

create function books_test.id(name text) returns text language sql
return test.me() || ' ' || name;

create function books_test.own(quantity numeric, price numeric, suffix text default '') returns void language sql as $$
    select earmark.deposit_shares(test.me(), 'shares' || suffix, books_test.symbol(suffix), quantity, price);
$$;

create function books_test.place(side text, quantity numeric, limit_price numeric, id text default 'a')
returns void language sql as $$
    select earmark.place_order(test.me(), id, books_test.symbol(), side, quantity, limit_price);
    select test.claim();
$$;

create function books_test.price(price numeric, kind text default 'live', suffix text default '')
returns void language sql as $$
    select earmark.set_price(books_test.symbol(suffix), price, kind => kind);
$$;

create function books_test.split(new_shares numeric, old_shares numeric, at numeric, name text default 'split')
returns void language sql as $$
    select earmark.record_split(books_test.id(name), books_test.symbol(), test.at(at), new_shares, old_shares);
$$;

create function books_test.dividend(amount numeric, ex_at numeric, pay_at numeric default null)
returns void language sql as $$
    select earmark.record_dividend(
        books_test.id('dividend'), books_test.symbol(), test.at(ex_at), amount, test.at(pay_at)
    );
$$;

create function books_test.rename(at numeric) returns void language sql as $$
    select earmark.record_rename(books_test.id('rename'), books_test.symbol(), books_test.symbol('.N'), test.at(at));
$$;

create function books_test.delist(amount numeric, at numeric) returns void language sql as $$
    select earmark.record_delisting(books_test.id('delisting'), books_test.symbol(), test.at(at), amount);
$$;

create function books_test.void(name text) returns void language sql as $$
    select earmark.void_action(books_test.id(name), 'It was a mistake.');
$$;

create function books_test.sweep() returns void language sql as $$
    select earmark.sweep(account_id => test.me());
$$;

-- The account as "cash; suffix quantity at average cost, realised profit", with ~ for the story's first symbol.
create function books_test.books() returns text language sql as $$
    select trim_scale(a.cash) || coalesce((
        select string_agg(
            format(
                '; %s %s at %s, %s', replace(p.symbol, books_test.symbol(), '~'), p.quantity,
                coalesce(trim_scale(p.average_cost), 0), trim_scale(p.realized_pnl)
            ),
            '' order by p.symbol
        )
        from earmark.positions as p
        where p.account_id = a.account_id
    ), '')
    from earmark.portfolios as a
    where a.account_id = test.me();
$$;

create function books_test.position_is(expected text, description text, suffix text default '')
returns text language sql as $$
    select test.row_is(
        (
            select to_jsonb(p) from earmark.positions as p
            where p.account_id = test.me() and p.symbol = books_test.symbol(suffix)
        ),
        expected, description
    );
$$;

create function books_test.portfolio_is(expected text, description text) returns text language sql as $$
    select test.row_is(
        (select to_jsonb(p) from earmark.portfolios as p where p.account_id = test.me()), expected, description
    );
$$;

create function books_test.price_now(suffix text default '') returns numeric language sql as $$
    select p.price from earmark.prices as p where p.symbol = books_test.symbol(suffix);
$$;

create function books_test.always(scene text, facts text[], expected text, description text)
returns text language sql as $$
    select is(array_agg(outcome), array[expected], description)
    from test.in_every_order(scene, facts, 'books_test.books()') as outcome;
$$;

create function books_test.finish() returns setof text language plpgsql as $$
begin
    return next is_empty('select * from earmark.check_leaderboard()', 'the leaderboard reconciles');
    return next is_empty('select * from earmark.check_invariants()', 'the invariants hold before the sweep');
    perform earmark.sweep();
    return query select test.finish();
end;
$$;
