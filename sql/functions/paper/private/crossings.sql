-- Which resting orders a price can fill. One probe of an index answers that for a symbol's side, so the
-- orders out of reach cost nothing. With sorting off, only the index made for a probe can serve it.

-- Each step of the recursion jumps in the index to the next symbol.
create or replace function earmark_paper.resting_symbols(account_id text)
returns text[] language plpgsql stable set enable_sort = off as $$
#variable_conflict use_variable
begin
    return array(
        with recursive resting (symbol) as (
            select '' collate "C"
            union all
            select case
                when account_id is null then (
                    select b.symbol from earmark_paper.book as b
                    where b.state = 'open' and b.failed_at is null and b.symbol > r.symbol
                    order by b.symbol
                    limit 1
                )
                else (
                    select b.symbol from earmark_paper.book as b
                    where b.state = 'open' and b.last_error is null and b.symbol > r.symbol
                        and b.account_id = account_id collate "C"
                    order by b.symbol
                    limit 1
                )
            end
            from resting as r
            where r.symbol is not null
        )

        select r.symbol collate "default" from resting as r where r.symbol <> ''
    );
end;
$$;

-- The sides on which a stored price reaches an order, and from when: now if it is the symbol's price, or else
-- when the newer price before it goes stale.
create or replace function earmark_paper.crossings(account text, clock timestamptz)
returns table (symbol text, side text, reach numeric, due_at timestamptz) language plpgsql stable set enable_sort
= off as $$
declare
    symbols text[] := case
        when account is null then earmark_paper.suspects(clock) else earmark_paper.resting_symbols(account)
    end;
begin
    if symbols = '{}' then
        return;
    end if;
    return query
    select
        x.symbol collate "default", x.side, x.reach,
        case when x.kind = p.kind then clock else p.valid_until + interval '1 microsecond' end
    from (
        select s.symbol, sides.side, q.kind, q.valid_until, earmark_paper.reach(sides.side, q.price) as reach
        from (select distinct u.symbol collate "C" as symbol from unnest(symbols) as u (symbol)) as s
        cross join lateral (
            select r.kind, r.price, r.valid_until from earmark.quotes as r
            where r.symbol = s.symbol and r.valid_until >= clock
            offset 0
        ) as q
        cross join (values ('buy'), ('sell')) as sides (side)
        where earmark_paper.reach(sides.side, q.price) <= case
            when account is null then (
                select b.reach from earmark_paper.book as b
                where b.state = 'open' and b.failed_at is null and b.symbol = s.symbol and b.side = sides.side
                order by b.reach desc
                limit 1
            )
            else (
                select b.reach from earmark_paper.book as b
                where b.state = 'open' and b.last_error is null and b.symbol = s.symbol and b.side = sides.side
                    and b.account_id = account collate "C"
                order by b.reach desc
                limit 1
            )
        end
        offset 0
    ) as x
    cross join lateral (select r.kind, r.valid_until from earmark.prices as r where r.symbol = x.symbol offset 0) as p
    where x.kind = p.kind or x.valid_until > p.valid_until
    order by x.symbol, x.side;
end;
$$;
