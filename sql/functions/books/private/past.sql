-- An account's books at past times, by effective time.

create or replace function earmark_private.account_now(account_id text)
returns earmark_private.accounts language plpgsql stable as $$
declare
    account earmark_private.accounts;
begin
    -- The account, marked as following all the corporate actions up to the clock.
    select * into account from earmark_private.accounts as a where a.account_id = $1 collate "C";
    if not found then
        perform earmark_private.no_such_account(account_id);
    end if;
    return (select a from earmark_private.advanced(array[account], earmark_private.context()) as a);
end;
$$;

create or replace function earmark_private.books_at(account earmark_private.accounts, stops timestamptz[])
returns setof earmark_private.books language sql stable as $$
    -- One replay serves many stops, unless shares are deposited between them that stand before an earlier sale in the
    -- order of cost.
    with reorderings as materialized (
        select moment.at
        from earmark_private.transfers as d
        cross join lateral (values (d.acquired_at), (d.effective_at)) as moment (at)
        where d.account_id = account.account_id and d.acquired_at <> d.effective_at and exists (
            select from earmark_private.trades as t
            where t.account_id = d.account_id and t.symbol = d.symbol and t.quantity < 0
                and t.effective_at between symmetric d.acquired_at and d.effective_at
            offset 0
        )
    )

    select b.*
    from (
        select array_agg(s.at order by s.at) as stops
        from unnest(stops) as s (at)
        group by (select count(*) from reorderings as r where r.at <= s.at)
    ) as run
    cross join earmark_private.replay_books(
        account, array(select p.symbol from earmark_private.positions as p where p.account_id = account.account_id),
        run.stops
    ) as b;
$$;

create or replace function earmark_private.closing_price(symbol text, at timestamptz)
returns table (price numeric) language sql stable as $$
    -- Speed: most symbols have never been split or renamed, and need only their close.
    select case
        when exists (
            select from earmark_private.actions as x where x.symbol = $1 collate "C" and x.kind <> 'dividend'
            union all
            select from earmark_private.actions as x where x.new_symbol = $1 collate "C"
        ) then earmark_private.price_at($1, at, closes_only => true)
        else (
            select c.price from earmark_private.closes as c
            where c.symbol = $1 collate "C" and c.as_of <= at
            order by c.as_of desc
            limit 1
        )
    end
    offset 0;
$$;

create or replace function earmark_private.last_priced_at(account earmark_private.accounts)
returns timestamptz language sql stable as $$
    -- No close after this counts, and no corporate action that the account does not follow yet.
    select greatest(
        account.actions_through, least(earmark.clock(), account.next_action_at - interval '1 microsecond')
    );
$$;

create or replace function earmark_private.worth_at(account earmark_private.accounts, stops timestamptz[])
returns table (at timestamptz, cash numeric, market_value numeric, receivable numeric, funded numeric)
language plpgsql stable as $$
declare
    priced_through timestamptz := earmark_private.last_priced_at(account);
begin
    return query
    with moved as (
        -- Each movement counts from the first stop that is not before it.
        select
            width_bucket(m.effective_at - interval '1 microsecond', stops) + 1 as stop, sum(m.cash) as cash,
            sum(m.cash) filter (where m.kind in ('opening', 'deposit', 'withdrawal')) as funded
        from earmark_private.movements as m
        where m.account_id = account.account_id
        group by 1
    )

    select
        b.at, b.cash + coalesce(sum(moved.cash) over so_far, 0), held.market_value, held.receivable,
        coalesce(sum(moved.funded) over so_far, 0)
    from earmark_private.books_at(account, stops) as b
    left join moved on moved.stop = width_bucket(b.at, stops)
    cross join lateral (
        select
            coalesce(sum(earmark_private.market_value(p.quantity, close.price, p.cost)), 0) as market_value,
            coalesce(sum(p.receivable), 0) as receivable
        from unnest(b.positions) as p
        cross join earmark_private.closing_price(p.symbol, least(b.at, priced_through)) as close
        where p.quantity <> 0 or p.receivable <> 0
    ) as held
    window so_far as (order by b.at);
end;
$$;
