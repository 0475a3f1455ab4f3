-- Choosing the orders that get a turn in a pass. With nothing to do and no news, none of this locks or writes.

-- Claims messages and puts each with its order. The claim and the copy commit together, so the lease has
-- nothing to guard, and outlasts any delay.
create or replace function earmark_paper.collect_mail(max_count integer, account_id text)
returns integer language plpgsql as $$
declare
    message earmark.message;
    collected integer := 0;
    clock timestamptz := earmark.clock();
begin
    for message in select * from earmark.claim_messages('paper', max_count, '2 days', account_id) loop
        insert into earmark_paper.book as b (account_id, order_id, wake_at, mail)
        values (
            message.key, message.payload ->> 'order_id', clock,
            array[message.payload - 'venue_options' || jsonb_build_object('kind', message.kind)]
        )
        on conflict on constraint book_pkey do update
        set mail = b.mail || excluded.mail, wake_at = least(b.wake_at, clock);
        collected := collected + 1;
    end loop;
    return collected;
end;
$$;

-- The orders whose time has come, then those that a price can fill. Read these lazily: they can be many.
create or replace function earmark_paper.due_in_venue(clock timestamptz)
returns setof earmark_paper.turn language sql stable as $$
    (
        select b.account_id, b.order_id from earmark_paper.book as b
        where b.wake_at <= clock and b.failed_at is null
        order by b.wake_at, b.account_id, b.order_id
    )
    union all
    select crossed.account_id, crossed.order_id
    from earmark_paper.crossings(null, clock) as x
    cross join lateral (
        select b.account_id, b.order_id from earmark_paper.book as b
        where b.state = 'open' and b.failed_at is null and (b.wake_at <= clock) is not true
            and b.symbol = x.symbol and b.side = x.side and b.reach >= x.reach
        order by b.reach desc, b.account_id, b.order_id
    ) as crossed
    where x.due_at <= clock;
$$;

create or replace function earmark_paper.due_in_account(account text, clock timestamptz)
returns setof earmark_paper.turn language sql stable as $$
    (
        select b.account_id, b.order_id from earmark_paper.book as b
        where b.account_id = account collate "C" and b.wake_at <= clock and b.last_error is null
        order by b.wake_at, b.order_id
    )
    union all
    select crossed.account_id, crossed.order_id
    from earmark_paper.crossings(account, clock) as x
    cross join lateral (
        select b.account_id, b.order_id from earmark_paper.book as b
        where b.account_id = account collate "C" and b.state = 'open' and b.last_error is null
            and (b.wake_at <= clock) is not true and b.symbol = x.symbol and b.side = x.side and b.reach >= x.reach
        order by b.reach desc, b.order_id
    ) as crossed
    where x.due_at <= clock;
$$;

-- Locks the accounts of the orders that it returns, passing over those that are locked. With `retry`, orders
-- whose turn has failed fill what room is left, the longest untried first. With sorting off, each list is
-- read from the index made for it.
create or replace function earmark_paper.choose_turns(
    max_count integer, account_id text, retry boolean, clock timestamptz
)
returns earmark_paper.turn[] language plpgsql set enable_sort = off as $$
#variable_conflict use_variable
begin
    return array(
        select due.turn
        from (
            select v as turn from earmark_paper.due_in_venue(clock) as v where account_id is null
            union all
            select a from earmark_paper.due_in_account(account_id, clock) as a where account_id is not null
            union all
            (
                select (b.account_id, b.order_id)::earmark_paper.turn from earmark_paper.book as b
                where retry and b.failed_at is not null
                    and (account_id is null or b.account_id = account_id collate "C")
                order by b.failed_at, b.account_id, b.order_id
            )
            offset 0
        ) as due
        where exists (select from earmark.lock_accounts(array[(due.turn).account_id], wait => false))
        limit max_count
    );
end;
$$;

create or replace function earmark_paper.begin_pass(max_count integer, account_id text, retry boolean)
returns earmark_paper.turn[] language plpgsql as $$
begin
    if earmark_paper.is_paused() then
        return array[]::earmark_paper.turn[];
    end if;
    perform earmark_paper.collect_mail(max_count, account_id);
    if account_id is null then
        perform earmark_paper.note_look(earmark.clock());
    end if;
    return earmark_paper.choose_turns(max_count, account_id, retry, earmark.clock());
end;
$$;
