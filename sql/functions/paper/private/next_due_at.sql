-- When the venue, or one account's part of it, next has work, if no price changes. With sorting off, the first
-- of each list is read from its index.
create or replace function earmark_paper.next_due_at(account_id text)
returns timestamptz language plpgsql stable set enable_sort = off as $$
#variable_conflict use_variable
declare
    due_at timestamptz;
begin
    if earmark_paper.is_paused() then
        return null;
    elsif account_id is null then
        due_at := least(
            (
                select m.deliver_at from earmark.messages as m
                where m.channel = 'paper' and m.deliver_at is not null
                order by m.deliver_at
                limit 1
            ),
            (
                select b.wake_at from earmark_paper.book as b
                where b.wake_at is not null and b.failed_at is null
                order by b.wake_at
                limit 1
            )
        );
    else
        due_at := least(
            (
                select min(m.deliver_at) from earmark.messages as m
                where m.key = account_id collate "C" and m.channel = 'paper'
            ),
            (
                select b.wake_at from earmark_paper.book as b
                where b.account_id = account_id collate "C" and b.wake_at is not null and b.last_error is null
                order by b.wake_at
                limit 1
            )
        );
    end if;
    return least(
        due_at,
        (
            select b.failed_at from earmark_paper.book as b
            where b.failed_at is not null and (account_id is null or b.account_id = account_id collate "C")
            order by b.failed_at
            limit 1
        ),
        (select min(x.due_at) from earmark_paper.crossings(account_id, earmark.clock()) as x)
    );
end;
$$;
