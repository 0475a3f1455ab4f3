-- The venue's totals, of a cancel or a status. What one comes to *now* is the total, moved by the corrections made
-- after its time. Booked fills can be compared with that directly.

create or replace function earmark_private.total_now(o earmark_private.orders, booked_quantity numeric)
returns numeric language sql immutable as $$
    select booked_quantity + coalesce(o.totals_moved_by, 0);
$$;

create or replace function earmark_private.corrections_after(ord earmark_private.orders, at timestamptz)
returns table (venue_time timestamptz, quantity_added numeric) language sql stable as $$
    -- Each later moment at which a fill's figures changed, with the change in its quantity.
    select
        moment.venue_time,
        earmark_private.in_order_shares(
            ord,
            (earmark_private.figures_at(f.fill, f.chain, moment.venue_time)).quantity
            - (earmark_private.figures_at(f.fill, f.chain, moment.venue_time - interval '1 microsecond')).quantity,
            (f.fill).venue_time
        )
    from (
        select distinct c.venue_time, c.corrected_fill_id
        from earmark_private.reports as c
        where c.account_id = ord.account_id and c.order_id = ord.order_id and c.kind = 'correction'
            and c.status = 'applied' and c.venue_time > at
        order by c.venue_time, c.corrected_fill_id
    ) as moment
    cross join lateral (
        select r as fill, array(
            select c from earmark_private.corrections_naming(ord.account_id, ord.order_id, r.report_id) as c
            where c.status = 'applied'
        ) as chain
        from earmark_private.reports as r
        where r.account_id = ord.account_id and r.order_id = ord.order_id and r.kind = 'fill'
            and r.report_id = moment.corrected_fill_id and r.status = 'applied'
        offset 0
    ) as f;
$$;

create or replace function earmark_private.corrected_since(ord earmark_private.orders, at timestamptz)
returns numeric language plpgsql stable as $$
begin
    return (select coalesce(sum(c.quantity_added), 0) from earmark_private.corrections_after(ord, at) as c);
end;
$$;

create or replace function earmark_private.totals_of(ord earmark_private.orders, kind text)
returns setof earmark_private.reports language sql stable as $$
    select *
    from earmark_private.reports as r
    where r.account_id = ord.account_id and r.order_id = ord.order_id and r.kind = $2
        and r.status = 'applied' and r.quantity is not null;
$$;

create or replace function earmark_private.with_total(o earmark_private.orders, total earmark_private.reports)
returns earmark_private.orders language plpgsql immutable as $$
declare
    now numeric := earmark_private.total_now(o, total.booked_quantity);
begin
    -- Fills exceed a cancel's total only if they did so at its time and do so now.
    if total.kind = 'cancelled' then
        o.cancel_total := greatest(o.cancel_total, now);
        o.cancel_ceiling := least(o.cancel_ceiling, greatest(total.quantity, now));
    else
        o.status_total := greatest(o.status_total, now);
    end if;
    return o;
end;
$$;

create or replace function earmark_private.restate_totals(
    context earmark_private.config, o earmark_private.orders, since timestamptz default '-infinity'
)
returns earmark_private.orders language plpgsql as $$
declare
    total earmark_private.reports;
    moved record;
    restated earmark_private.reports[];
begin
    -- After a correction, or a change of a time: works out again what the totals from `since` on come to.
    if not earmark_private.has_totals(o) then
        return o;
    end if;
    for moved in
        select m.total, (m.total).quantity + m.added_since - coalesce(o.totals_moved_by, 0) as booked_quantity
        from (
            select f.total, sum(f.added) over (order by f.venue_time desc, f.added <> 0 rows unbounded preceding)
            from (
                select t, t.venue_time, 0 from earmark_private.totals_of(o, 'cancelled') as t
                where t.venue_time >= since
                union all
                (
                    select t, t.venue_time, 0 from earmark_private.totals_of(o, 'status') as t
                    where t.venue_time >= since
                    order by t.venue_time
                )
                union all
                select null, c.venue_time, c.quantity_added from earmark_private.corrections_after(o, since) as c
            ) as f (total, venue_time, added)
        ) as m (total, added_since)
        where (m.total).quantity + m.added_since <> earmark_private.total_now(o, (m.total).booked_quantity)
    loop
        total := moved.total;
        total.booked_quantity := moved.booked_quantity;
        restated := restated || total;
    end loop;

    if restated is not null then
        perform earmark_private.store_reports(context, restated);
        o.status_total := (
            select max(earmark_private.total_now(o, t.booked_quantity)) from earmark_private.totals_of(o, 'status') as t
        );
    end if;
    o.cancel_total := null;
    o.cancel_ceiling := null;
    for total in select * from earmark_private.totals_of(o, 'cancelled') loop
        o := earmark_private.with_total(o, total);
    end loop;
    return o;
end;
$$;

create or replace function earmark_private.may_miss_fills(o earmark_private.orders)
returns boolean language sql immutable as $$
    -- Has with_missing_fills anything to look at?
    select greatest(o.cancel_total, o.status_total) > o.filled_quantity or o.missing_since is not null
        or o.excused_quantity > 0;
$$;

create or replace function earmark_private.with_missing_fills(
    context earmark_private.config, o earmark_private.orders, met_before timestamptz
)
returns earmark_private.orders language plpgsql stable as $$
declare
    gap numeric := greatest(o.cancel_total, o.status_total) - o.filled_quantity;
    was_missing_since timestamptz := o.missing_since;
    held numeric;
begin
    -- Finds since when the order has waited for fills that a total counts. The caller knows that the statuses from
    -- before `met_before` are met.
    if gap is null then
        return o;
    elsif o.excused_quantity > gap then
        o.excused_quantity := greatest(gap, 0);  -- What was excused and has come after all excuses nothing else.
    end if;
    o.missing_since := null;
    if gap > coalesce(o.excused_quantity, 0) then
        -- A fill that is held has arrived, so it is not missing, although what it may cost stays reserved. One that
        -- repeats an id is no further fill.
        select coalesce(sum(earmark_private.in_order_shares(o, h.quantity, h.venue_time)), 0) into held
        from earmark_private.held_for(o.account_id, o.order_id) as h
        where o.held_count > 0 and h.kind = 'fill' and (h.variant = 1 or not earmark_private.reuses_id(h));
        o.missing_since := least(
            (
                select min(least(t.venue_time, t.received_at)) from earmark_private.totals_of(o, 'cancelled') as t
                where earmark_private.missing_from(o, earmark_private.total_now(o, t.booked_quantity) - held) > 0
            ),
            (
                select least(t.venue_time, t.received_at) from earmark_private.totals_of(o, 'status') as t
                where earmark_private.missing_from(o, earmark_private.total_now(o, t.booked_quantity) - held) > 0
                    and least(t.venue_time, t.received_at) >= met_before
                order by 1
                limit 1
            )
        );
    end if;
    -- Once one total is met, the incident stays open for the next only if that is overdue too.
    if o.missing_overdue and o.missing_since is distinct from was_missing_since then
        o.missing_overdue := (o.missing_since <= earmark_private.due_through(context, 'window')) is true;
    end if;
    return o;
end;
$$;

create or replace function earmark_private.totals_excluded_by(
    ord earmark_private.orders, report earmark_private.reports
)
returns setof earmark_private.reports language sql stable as $$
    -- The applied totals that a cancel's confirmation excludes: others, with no correction between to explain it.
    select *
    from earmark_private.totals_of(ord, 'cancelled') as t
    where t.quantity <> report.quantity and not exists (
        select from earmark_private.reports as c
        where c.account_id = ord.account_id and c.order_id = ord.order_id and c.kind = 'correction'
            and c.status = 'applied' and c.venue_time > least(t.venue_time, report.venue_time)
            and c.venue_time <= greatest(t.venue_time, report.venue_time)
    );
$$;
