create or replace function earmark.find_order(venue text, ref text)
returns setof earmark.orders rows 1
language plpgsql stable security definer
set search_path = pg_catalog, pg_temp set enable_seqscan = off set jit = off as $$
#variable_conflict use_variable
declare
    sought text collate "C" := earmark_private.checked_id('ref', ref);
    channel text collate "C" := (earmark_private.load_channel('venue', venue)).channel;
    candidate record;
begin
    for candidate in
        select s.account_id, s.order_id
        from earmark_private.steps as s
        where s.ref = left(sought, 16) and (s.ref = sought or exists (
            select from generate_series(1, (earmark_private.load_order(s.account_id, s.order_id)).cancel_requests) as n
            where earmark_private.cancel_ref(s.ref, n) = sought
        ))
        union all
        select a.account_id, a.order_id from earmark_private.amendments as a where a.ref = sought
        union all
        (
            -- A venue that uses its ids again means the latest order.
            select r.account_id, r.order_id
            from earmark_private.reports as r
            where r.venue_order_id = sought and not r.unmatched
            order by r.received_at desc
        )
    loop
        if exists (
            select from earmark_private.accounts as a where a.account_id = candidate.account_id and a.venue = channel
        ) then
            return query
            select * from earmark.orders as o
            where o.account_id = candidate.account_id and o.order_id = candidate.order_id;
            return;
        end if;
    end loop;
end;
$$;

comment on function earmark.find_order is
'The order at this venue that has ever had this ref or this venue id, or no row.';
grant execute on function earmark.find_order to earmark_reader;
