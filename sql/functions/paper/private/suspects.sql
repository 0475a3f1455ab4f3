-- The symbols in which a price might reach an order: those where one did at the last look, and those whose
-- price or book a transaction has written that the look could not see. A price and an order that commit at
-- the same moment are both news to any look that missed either, so no wake-up is lost, and set_price has
-- nothing to do for the venue.

create or replace function earmark_paper.price_ages()
returns text language plpgsql stable as $$
begin
    return (
        select string_agg(s.value, ', ' order by s.name)
        from earmark.settings as s
        where s.name in ('live_price_max_age', 'end_of_day_price_max_age')
    );
end;
$$;

-- A symbol comes once for each change.
create or replace function earmark_paper.suspects(clock timestamptz)
returns text[] language plpgsql stable as $$
#variable_conflict use_variable
declare
    look earmark_paper.last_look;
    unseen xid8[];
    newest xid8;
begin
    select * into look
    from earmark_paper.last_look as l
    where l.only_row and l.server_started_at = pg_postmaster_start_time() and l.clock <= clock;
    if not found or look.price_ages <> earmark_paper.price_ages() then
        return earmark_paper.resting_symbols(null);
    end if;

    -- The looker may have written more afterwards. The upper bound keeps out the ids that a restore brought along.
    unseen := look.looked_by || array(select pg_snapshot_xip(look.seen));
    newest := greatest(pg_snapshot_xmax(pg_current_snapshot()), pg_current_xact_id_if_assigned());
    return look.symbols || array(
        select changed.symbol collate "default"
        from (
            select u.id as first, u.id as last from unnest(unseen) as u (id)
            union all
            select pg_snapshot_xmax(look.seen), newest
        ) as span
        cross join lateral (
            select q.symbol from earmark.quotes as q where q.changed_by between span.first and span.last
            union all
            select b.symbol from earmark_paper.book as b
            where b.changed_by between span.first and span.last
            offset 0
        ) as changed
    );
end;
$$;

-- Takes note once there are enough false suspects to be worth a write. So a small venue never does, and a
-- large one only after news.
create or replace function earmark_paper.note_look(clock timestamptz)
returns void language plpgsql as $$
#variable_conflict use_variable
declare
    tolerated constant integer := 16;
    seen pg_snapshot := pg_current_snapshot();  -- first, so that it claims no more than what follows has read
    price_ages text;
    suspects integer := cardinality(earmark_paper.suspects(clock));
    symbols text[];
begin
    if suspects <= tolerated then
        return;
    end if;
    select array(select distinct x.symbol from earmark_paper.crossings(null, clock) as x), earmark_paper.price_ages()
    into symbols, price_ages;
    if suspects - cardinality(symbols) > tolerated then
        update earmark_paper.last_look as l
        set
            server_started_at = pg_postmaster_start_time(), clock = clock, looked_by = pg_current_xact_id(),
            seen = seen, price_ages = price_ages, symbols = symbols
        where l.only_row and exists (select from earmark_paper.last_look as f where f.only_row for update skip locked);
    end if;
end;
$$;
