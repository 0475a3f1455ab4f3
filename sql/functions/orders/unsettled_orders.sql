create or replace function earmark.unsettled_orders(venue text)
returns setof earmark.orders language plpgsql stable security definer
-- Steers the planner: statistics from a time when most orders were live would have it scan them all.
set search_path = pg_catalog, pg_temp set enable_seqscan = off set jit = off as $$
declare
    channel text collate "C" := earmark_private.checked_venue(venue);
begin
    -- A finished order that still waits has a deadline or an open incident, so the history is never read.
    return query
    select o.*
    from (
        select l.account_id, l.order_id from earmark_private.orders as l where l.live
        union
        select d.account_id, d.order_id from earmark_private.deadlines as d
        union
        select i.owner_id, i.subject from earmark_private.incidents as i
        where i.resolved_at is null and i.owner_kind = 'account'
    ) as candidate
    cross join lateral (
        select * from earmark.orders as k
        where k.account_id = candidate.account_id and k.order_id = candidate.order_id
            and (select a.venue from earmark_private.accounts as a where a.account_id = candidate.account_id) = channel
        offset 0  -- Steers the planner: a look-up by key for each.
    ) as o
    where o.needs_attention or (o.open_quantity > 0 or o.waiting_for is not null) and (
        select h.waits_for is null from earmark_private.orders as h
        where h.account_id = candidate.account_id and h.order_id = candidate.order_id
    )
    order by o.placed_at, o.account_id, o.order_id;
end;
$$;

comment on function earmark.unsettled_orders is
'The orders at this venue that are open, wait for something, or need attention, oldest first. One that Earmark '
'holds back is not at the venue yet. Its cost does not grow with the number of finished orders.';
grant execute on function earmark.unsettled_orders to earmark_reader;
