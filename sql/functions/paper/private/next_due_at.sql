create or replace function earmark_paper.next_due_at(account_id text)
returns timestamptz language plpgsql stable set enable_sort = off set enable_incremental_sort = off as $$
#variable_conflict use_variable
declare
    clock timestamptz := earmark.clock();
    symbols text[];
    message_due_at timestamptz;
    wake_at timestamptz;
    change_due_at timestamptz;
begin
    -- When the venue, or one account's part of it, next has work, if no price is set meanwhile.
    if earmark_paper.is_paused() then
        return null;
    elsif account_id is null then
        symbols := earmark_paper.changed_symbols(clock);

        select m.deliver_at into message_due_at from earmark.messages as m
        where m.channel = 'paper' and m.deliver_at is not null
        order by m.deliver_at
        limit 1;

        select b.wake_at into wake_at from earmark_paper.book as b
        where b.wake_at is not null and b.failed_at is null
        order by b.wake_at
        limit 1;
    else
        symbols := earmark_paper.resting_symbols(account_id);

        select min(m.deliver_at) into message_due_at from earmark.messages as m
        where m.key = account_id collate "C" and m.channel = 'paper';

        select b.wake_at into wake_at from earmark_paper.book as b
        where b.wake_at is not null and b.failed_at is null
            and b.account_id = any(array[account_id collate "C"])  -- planner: "=" would drop it from the order
        order by b.account_id, b.wake_at
        limit 1;
    end if;

    -- A price that is dated ahead may reach an order when its time comes, if any rests.
    select c.due_at into change_due_at from earmark_paper.changes as c where c.due_at > clock order by c.due_at limit 1;
    if found and earmark_paper.first_resting_symbol(account_id, after => '') is null then
        change_due_at := null;
    end if;

    return least(
        message_due_at, wake_at, change_due_at,
        (select min(x.due_at) from earmark_paper.crossings(symbols, account_id, clock) as x),
        (
            select b.failed_at from earmark_paper.book as b
            where b.failed_at is not null and (account_id is null or b.account_id = account_id collate "C")
            order by b.failed_at
            limit 1
        )
    );
end;
$$;
