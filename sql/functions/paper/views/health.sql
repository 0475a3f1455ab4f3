create or replace function earmark_paper.stirred_since()
returns timestamptz language plpgsql stable security definer
set search_path = pg_catalog, pg_temp set enable_sort = off set enable_incremental_sort = off set jit = off as $$
declare
    clock timestamptz := earmark.clock();
begin
    -- Since when a price has reached a stop or a next_price order that has had no turn for it, or null. A close that
    -- is loaded late counts from its loading.
    if not earmark_paper.has_watches() then
        return null;
    end if;
    return (
        select min(greatest(news.noted_at, reached.at))
        from (
            select c.symbol, min(c.since) as since, min(c.noted_at) as noted_at from earmark_paper.changes as c
            where c.due_at <= clock and c.noted_at is not null
            group by c.symbol
        ) as news
        cross join lateral (
            select s.at from earmark_paper.stirred(news.symbol, news.since, null, clock) as s limit 50
        ) as reached
    );
end;
$$;

grant execute on function earmark_paper.stirred_since to earmark_reader;

-- Since when the first order that is due has waited for its turn. An order that waits for a close is not due.
create or replace view earmark_paper.waits_for_a_turn as
with paused as (
    select v.channel from earmark.paper_venues as v
    where v.paused
)

select
    least(
        earmark_paper.stirred_since(),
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
