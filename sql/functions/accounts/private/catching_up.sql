-- How an account's stored books come to follow the corporate actions. Readers work out the same books, and store
-- nothing.

create or replace function earmark_private.slot_of(names text[], name text)
returns integer language sql immutable as $$
    select array_position(names, name collate "default");
$$;

create or replace function earmark_private.with_reservations(
    account earmark_private.accounts, books earmark_private.books
)
returns earmark_private.books language plpgsql stable as $$
declare
    sales record;
    slot integer;
    holding earmark_private.positions;
begin
    -- A sale's reservation follows the shares, and never scales to more than the position.
    for sales in
        select
            s.symbol, coalesce(sum(s.quantity) filter (where s.splits is null), 0) as unscaled,
            coalesce(sum(earmark_private.scaled(s.quantity, s.splits, true)) filter (where s.splits is not null), 0)
                as scaled
        from (
            select course.symbol, course.splits, sum(o.reserved_quantity) as quantity
            from earmark_private.orders as o
            cross join earmark_private.course_of(
                o.symbol, o.placed_at, account.actions_through, account.actions_version
            ) as course
            where o.account_id = account.account_id and o.reserved_quantity > 0 and o.symbol = any(books.symbols)
                and not course.delisted
            group by course.symbol, course.splits
        ) as s
        group by s.symbol
    loop
        slot := earmark_private.slot_of(books.symbols, sales.symbol);
        holding := books.positions[slot];
        holding.reserved_quantity := sales.unscaled + least(sales.scaled, greatest(holding.quantity, 0));
        if sales.scaled > 0 then
            holding.replay_before := 'infinity';  -- Any trade moves that bound, for as long as these sales hold shares.
        end if;
        books.positions[slot] := holding;
    end loop;
    return books;
end;
$$;

create or replace function earmark_private.implied_books(
    account earmark_private.accounts, symbols text[], clock timestamptz
)
returns earmark_private.books language plpgsql stable as $$
declare
    books earmark_private.books;
begin
    -- The positions in these symbols as the facts now imply them, and the entries that are still to be posted. Null if
    -- the account has never had one of the symbols.
    symbols := array(
        select p.symbol from earmark_private.positions as p
        where p.account_id = account.account_id and earmark_private.slot_of(symbols, p.symbol) > 0
    );
    if cardinality(symbols) = 0 then
        return null;
    end if;
    select * into books from earmark_private.replay_books(account, symbols, '{infinity}');
    books := earmark_private.with_reservations(account, books);

    select
        array_agg((
            null, due.effective_at, clock, account.account_id, due.action_id, due.kind, due.symbol,
            trim_scale(due.quantity), trim_scale(due.cash), (
                select coalesce(x.voided_by, x.recorded_by) from earmark_private.actions as x
                where x.action_id = due.action_id
            )
        )::earmark_private.action_entries order by due.effective_at, due.action_id, due.symbol),
        coalesce(sum(due.cash), 0), coalesce(sum(due.cash) filter (where due.kind = 'dividend'), 0)
    into books.entries, books.cash, books.income
    from (
        select e.effective_at, e.action_id, e.kind, e.symbol, sum(e.quantity) as quantity, sum(e.cash) as cash
        from (
            select i.effective_at, i.action_id, i.kind, i.symbol, i.quantity, i.cash from unnest(books.entries) as i
            union all
            select s.effective_at, s.action_id, s.kind, s.symbol, -s.quantity, -s.cash
            from earmark_private.action_entries as s
            where s.account_id = account.account_id and s.symbol = any(books.symbols)
        ) as e
        group by e.effective_at, e.action_id, e.kind, e.symbol
    ) as due
    where due.quantity <> 0 or due.cash <> 0;
    return books;
end;
$$;

create or replace function earmark_private.advanced(accounts earmark_private.accounts[], context earmark_private.config)
returns setof earmark_private.accounts language plpgsql stable rows 1 as $$
declare
    through timestamptz := earmark_private.last_action_time(context.clock);
    next_at timestamptz := earmark_private.next_action_time(context.clock);
    account earmark_private.accounts;
    has_history boolean;
begin
    -- The accounts, marked as following the actions up to the clock. A clock that was set back, or read before the lock
    -- was had, undoes nothing. It leaves next_action_at early, so that an order placed by it still meets the action.
    foreach account in array accounts loop
        has_history := false;
        if coalesce(through, '-infinity') < account.actions_through then
            has_history := exists (select from earmark_private.positions as p where p.account_id = account.account_id)
                or exists (select from earmark_private.orders as o where o.account_id = account.account_id);
        end if;
        account.actions_version := greatest(account.actions_version, context.actions_version);
        account.actions_through := case when has_history then account.actions_through else through end;
        account.next_action_at := next_at;
        return next account;
    end loop;
end;
$$;

create or replace function earmark_private.symbols_behind(
    version bigint, since timestamptz, through timestamptz, reshaped_only boolean default false
)
returns text[] language plpgsql stable as $$
begin
    -- The symbols of the actions up to `through` that have changed after a version, or have come due from `since` on.
    return array(
        select distinct f.relative
        from earmark_private.families_of(array(
            select x.symbol
            from (
                select * from earmark_private.actions as a
                where coalesce(a.voided_version, a.recorded_version) > version
                union all
                select * from earmark_private.actions as a where a.effective_at between since and through
                union all
                select * from earmark_private.actions as a where a.pay_at between since and through
            ) as x
            where (x.effective_at <= through) is true and not (reshaped_only and x.kind = 'dividend')
        )) as f
    );
end;
$$;

create or replace function earmark_private.unposted_books(account_id text, clock timestamptz)
returns earmark_private.books language plpgsql stable security definer
set search_path = pg_catalog, pg_temp set enable_seqscan = off set enable_bitmapscan = off set jit = off
set plan_cache_mode = force_generic_plan as $$
declare
    context earmark_private.config := earmark_private.context();
    stored earmark_private.accounts;
    account earmark_private.accounts;
begin
    -- For the views, which call it only while an account is behind: what bring_up would store.
    context.clock := clock;
    select * into stored from earmark_private.accounts as a where a.account_id = $1 collate "C";
    select * into account from earmark_private.advanced(array[stored], context);
    return earmark_private.implied_books(
        account, earmark_private.symbols_behind(stored.actions_version, stored.next_action_at, account.actions_through),
        clock
    );
end;
$$;

grant execute on function earmark_private.unposted_books to earmark_reader;

create or replace function earmark_private.store_implied_books(
    context earmark_private.config, accounts earmark_private.accounts[], symbols text[]
)
returns void language plpgsql as $$
declare
    account earmark_private.accounts;
    books earmark_private.books;
    entry earmark_private.action_entries;
    positions earmark_private.positions[];
    checkpoints earmark_private.cost_checkpoints[];
    entries earmark_private.action_entries[];
    entries_before bigint;
    paid earmark_private.accounts[];
begin
    for n in 1..cardinality(accounts) loop
        account := accounts[n];
        entries_before := account.entries;
        books := earmark_private.implied_books(account, symbols, context.clock);
        continue when books.account_id is null;
        positions := positions || books.positions;
        checkpoints := checkpoints || books.checkpoints;
        foreach entry in array coalesce(books.entries, '{}') loop
            if entry.cash <> 0 then
                account := earmark_private.with_entry(account, 0, -entry.cash, 0);
                entry.entry_id := account.entries;
            end if;
            entries := entries || entry;
        end loop;
        account.income := account.income + books.income;
        accounts[n] := account;
        if account.entries > entries_before then
            paid := paid || account;
        end if;
    end loop;

    delete from earmark_private.cost_checkpoints as c
    using unnest(positions) as p
    where c.account_id = any(array[p.account_id]) and c.symbol = p.symbol;
    insert into earmark_private.action_entries select * from unnest(entries);
    perform earmark_private.write_income_and_actions(accounts, positions);
    perform earmark_private.write_balances(context, paid, positions, checkpoints);
    if entries is not null then
        perform earmark_private.review_new_dividends(context, entries);
    end if;
    if context.has_statements then
        perform earmark_private.note_fact(context, p.account_id, '-infinity')
        from unnest(positions) as p
        group by p.account_id;
    end if;
end;
$$;

create or replace function earmark_private.replay_position(
    context earmark_private.config, holding earmark_private.positions
)
returns void language plpgsql as $$
declare
    account earmark_private.accounts := earmark_private.lock_account(holding.account_id);
begin
    -- After a trade or an order that lies across a corporate action. A bust may have opened an order again that the
    -- action found finished. The account is then due, so that the order gets its cancel.
    account.next_action_at := least(account.next_action_at, (
        select min((earmark_private.course_of(
            o.symbol, o.placed_at, account.actions_through, account.actions_version
        )).ended_at)
        from earmark_private.orders as o
        where o.account_id = account.account_id and o.live and o.symbol = holding.symbol and not o.cancel_pending
            and o.cancel_reason is distinct from 'corporate_action'
    ));
    perform earmark_private.store_implied_books(context, array[account], array[holding.symbol]);
end;
$$;

create or replace function earmark_private.bring_up(context earmark_private.config, stored earmark_private.accounts[])
returns void language plpgsql as $$
declare
    accounts earmark_private.accounts[] := array(select a from earmark_private.advanced(stored, context) as a);
    version bigint;
    since timestamptz;
    through timestamptz := (select max(a.actions_through) from unnest(accounts) as a);
    symbols text[];
    reshaped text[];
    others earmark_private.accounts[];
begin
    -- Brings locked accounts up to the corporate actions: their cash and positions, their orders, and their incidents.
    select min(a.actions_version), min(a.next_action_at) into version, since from unnest(stored) as a;
    symbols := earmark_private.symbols_behind(version, since, through);
    reshaped := earmark_private.symbols_behind(version, since, through, reshaped_only => true);

    -- Speed: most accounts have nothing in these symbols, and are only marked.
    select array_agg(s.account) filter (where s.is_concerned), array_agg(s.account) filter (where not s.is_concerned)
    into accounts, others
    from (
        select
            a as account,
            exists (
                select from earmark_private.positions as p
                where p.account_id = a.account_id and earmark_private.slot_of(symbols, p.symbol) > 0
                offset 0
            ) or cardinality(reshaped) > 0 and exists (
                select from earmark_private.orders as o where o.account_id = a.account_id and o.symbol = any(reshaped)
                offset 0
            ) as is_concerned
        from unnest(accounts) as a
        offset 0
    ) as s;
    perform earmark_private.write_income_and_actions(others);
    if accounts is null then
        return;
    end if;

    perform earmark_private.store_implied_books(context, accounts, symbols);
    perform earmark_private.bring_up_orders(context, accounts, reshaped);
    perform earmark_private.review_shortfall(context, a.account_id)
    from unnest(accounts) as given
    inner join earmark_private.accounts as a on a.account_id = any(array[given.account_id])
    where earmark_private.lacks_cash(a) or exists (
        select from earmark_private.positions as p where p.account_id = a.account_id and earmark_private.lacks_shares(p)
        offset 0
    ) or exists (
        select from earmark_private.incidents as i
        where i.owner_id = a.account_id and i.subject = '' and i.kind = 'shortfall' and i.resolved_at is null
        offset 0
    );
end;
$$;
