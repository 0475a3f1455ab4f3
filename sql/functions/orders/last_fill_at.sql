create or replace function earmark.last_fill_at(venue text)
returns timestamptz language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
declare
    channel text collate "C" := earmark_private.checked_venue(venue);
begin
    -- Fills are indexed by position and time, so each position's newest is one probe.
    return (
        select max(newest.venue_time)
        from earmark_private.accounts as a
        inner join earmark_private.positions as p on a.account_id = p.account_id
        cross join lateral (
            select f.venue_time from earmark_private.reports as f
            where f.symbol = p.symbol and f.account_id = p.account_id and f.booked_quantity > 0
            order by f.venue_time desc
            limit 1
        ) as newest
        where a.venue = channel
    );
end;
$$;

comment on function earmark.last_fill_at is
'When the newest booked fill at this venue was executed, or null: where a worker takes up the venue''s history. Its '
'cost does not grow with the number of fills.';
grant execute on function earmark.last_fill_at to earmark_reader;
