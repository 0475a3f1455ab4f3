-- Which resting orders a price can fill. Only the front order of each symbol's side is compared, so the
-- number of orders behind it costs nothing. Nothing is remembered from one pass to the next, so no wake-up
-- can be lost to a race with set_price, and set_price has nothing to do for the venue.

-- Each step of the recursion jumps in the index to the next side that has an order.
create or replace function earmark_paper.fronts(account_id text)
returns setof earmark_paper.front language plpgsql stable as $$
#variable_conflict use_variable
begin
    if account_id is null then
        return query
        with recursive front as (
            (
                select b.symbol, b.side, b.reach from earmark_paper.book as b
                where b.state = 'open' and b.failed_at is null
                order by b.symbol, b.side, b.reach desc
                limit 1
            )
            union all
            select next.* from front as f, lateral (
                select b.symbol, b.side, b.reach from earmark_paper.book as b
                where b.state = 'open' and b.failed_at is null and (b.symbol, b.side) > (f.symbol, f.side)
                order by b.symbol, b.side, b.reach desc
                limit 1
            ) as next
        )

        select * from front;
    else
        return query
        with recursive front as (
            (
                select b.symbol, b.side, b.reach from earmark_paper.book as b
                where b.state = 'open' and b.failed_at is null and b.account_id = account_id collate "C"
                order by b.symbol, b.side, b.reach desc
                limit 1
            )
            union all
            select next.* from front as f, lateral (
                select b.symbol, b.side, b.reach from earmark_paper.book as b
                where b.state = 'open' and b.failed_at is null and b.account_id = account_id collate "C"
                    and (b.symbol, b.side) > (f.symbol, f.side)
                order by b.symbol, b.side, b.reach desc
                limit 1
            ) as next
        )

        select * from front;
    end if;
end;
$$;

-- The sides on which a stored price fills an order, and from when: now if it is the symbol's price, or else
-- when the newer price before it goes stale.
create or replace function earmark_paper.crossings(account_id text, clock timestamptz)
returns table (symbol text, side text, reach numeric, due_at timestamptz) language plpgsql stable as $$
begin
    return query
    select
        f.symbol collate "default", f.side collate "default", earmark_paper.reach(f.side, q.price),
        case when q.kind = p.kind then clock else p.valid_until + interval '1 microsecond' end
    from earmark_paper.fronts(account_id) as f
    cross join lateral (
        select s.kind, s.price, s.valid_until
        from earmark.quotes as s
        where s.symbol = f.symbol and earmark_paper.reach(f.side, s.price) <= f.reach and s.valid_until >= clock
        offset 0
    ) as q
    cross join lateral (select r.kind, r.valid_until from earmark.prices as r where r.symbol = f.symbol offset 0) as p
    where q.kind = p.kind or q.valid_until > p.valid_until;
end;
$$;
