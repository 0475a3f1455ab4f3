-- Since when the first order that is due has waited for its turn. An order that waits for a close is not due.
create or replace view earmark_paper.waits_for_a_turn as
with paused as (
    select v.channel from earmark.paper_venues as v
    where v.paused
)

select
    least(
        (
            select b.wake_at from earmark_paper.book as b
            where b.wake_at is not null and b.failed_at is null and b.venue not in (select p.channel from paused as p)
            order by b.wake_at
            limit 1
        ),
        (
            select w.wake_at from earmark_paper.watches as w
            where w.wake_at is not null and w.failed_at is null and w.venue not in (select p.channel from paused as p)
            order by w.wake_at
            limit 1
        ),
        (
            select min(f.failed_at) from earmark_paper.failures as f
            where f.venue not in (select p.channel from paused as p)
        )
    ) as since;
