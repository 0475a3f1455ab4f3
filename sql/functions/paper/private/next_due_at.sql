create or replace function earmark_paper.next_wake_at(account text, paused text[])
returns timestamptz language plpgsql stable set enable_sort = off set enable_incremental_sort = off as $$
begin
    -- The first time at which an order of the book needs a turn, whatever the price does.
    if account is null then
        return (
            select b.wake_at from earmark_paper.book as b
            where b.wake_at is not null and b.failed_at is null and (b.venue <> all(paused) or b.passes_pause)
            order by b.wake_at
            limit 1
        );
    end if;
    return (
        select b.wake_at from earmark_paper.book as b
        where b.wake_at is not null and b.failed_at is null and (b.venue <> all(paused) or b.passes_pause)
            and b.account_id = any(array[account collate "C"])  -- planner: "=" would drop it from the order
        order by b.account_id, b.wake_at
        limit 1
    );
end;
$$;

create or replace function earmark_paper.next_due_at(account_id text)
returns timestamptz language plpgsql stable set enable_sort = off set enable_incremental_sort = off as $$
#variable_conflict use_variable
declare
    clock timestamptz := earmark.clock();
    paused text[] := earmark_paper.paused_venues();
    has_watches boolean := earmark_paper.has_watches();
    symbols text[] := case
        when account_id is null then earmark_paper.changed_symbols(clock)
        else earmark_paper.resting_symbols(account_id)
    end;
    price_due_at timestamptz;
begin
    -- When the venues, or one account's part of them, next have work, if no price is set meanwhile.
    -- A price that is dated ahead may reach an order when its time comes, if any rests.
    select c.due_at into price_due_at from earmark_paper.changes as c where c.due_at > clock order by c.due_at limit 1;
    if found and not has_watches and earmark_paper.first_resting_symbol(account_id, after => '') is null then
        price_due_at := null;
    end if;
    if symbols <> '{}' and earmark_private.clock_is_frozen() then
        -- A symbol's next close is on the list of changes only once its last change has been cleared.
        select least(price_due_at, min(n.as_of)) into price_due_at
        from (select distinct u.symbol from unnest(symbols) as u (symbol)) as s
        cross join earmark_private.next_close_at(s.symbol, clock) as n (as_of)
        where n.as_of is not null and earmark_paper.has_orders_in(s.symbol);
    end if;

    return least(
        price_due_at,
        earmark_paper.next_wake_at(account_id, paused),
        case when has_watches then earmark_paper.next_watch_due_at(account_id, clock, paused) end,
        (select min(v.deliver_at) from earmark_paper.venues_with_mail(account_id) as v),
        (select min(x.due_at) from earmark_paper.crossings(symbols, account_id, clock, paused) as x),
        (
            select min(f.failed_at) from earmark_paper.failures as f
            where (account_id is null or f.account_id = account_id collate "C")
                and (f.venue <> all(paused) or f.passes_pause)
        )
    );
end;
$$;
