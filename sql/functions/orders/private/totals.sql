-- The venue's totals, of a cancel or a status. Each is stored beside what it comes to now: the total, moved
-- by the corrections made after its time. Booked fills can then be compared with it directly.

create or replace function earmark_private.corrected_since(ord earmark_private.orders, at timestamptz)
returns numeric language sql stable as $$
    select coalesce(sum((f.fill).booked_quantity - (earmark_private.figures_at(f.fill, chains.chain, at)).quantity), 0)
    from (
        select c.corrected_fill_id, array_agg(c) as chain
        from earmark_private.reports as c
        where c.account_id = ord.account_id and c.order_id = ord.order_id and c.kind = 'correction'
            and c.status = 'applied'
        group by c.corrected_fill_id
        having max(c.venue_time) > at
    ) as chains
    cross join lateral (
        select r as fill
        from earmark_private.reports as r
        where r.account_id = ord.account_id and r.order_id = ord.order_id and r.kind = 'fill'
            and r.report_id = chains.corrected_fill_id and r.status = 'applied'
        offset 0
    ) as f;
$$;

create or replace function earmark_private.totals_of(ord earmark_private.orders)
returns setof earmark_private.reports language sql stable as $$
    select *
    from earmark_private.reports_of(ord.account_id, ord.order_id, 'cancelled', 'status') as r
    where r.status = 'applied' and r.quantity is not null;
$$;

-- Fills exceed a cancel's total only if they did so at its time and do so now.
create or replace function earmark_private.with_total(o earmark_private.orders, total earmark_private.reports)
returns earmark_private.orders language plpgsql immutable as $$
begin
    if total.kind = 'cancelled' then
        o.cancel_total := greatest(o.cancel_total, total.booked_quantity);
        o.cancel_ceiling := least(o.cancel_ceiling, greatest(total.quantity, total.booked_quantity));
    else
        o.status_total := greatest(o.status_total, total.booked_quantity);
    end if;
    return o;
end;
$$;

-- After a correction, or a change of a time: moves every total again.
create or replace function earmark_private.restate_totals(o earmark_private.orders)
returns earmark_private.orders language plpgsql as $$
declare
    total earmark_private.reports;
    moved numeric;
begin
    o.cancel_total := null;
    o.cancel_ceiling := null;
    o.status_total := null;
    for total in select * from earmark_private.totals_of(o) loop
        moved := total.quantity + earmark_private.corrected_since(o, total.venue_time);
        if moved <> total.booked_quantity then
            total.booked_quantity := moved;
            perform earmark_private.store_report(null, total, 'applied');
        end if;
        o := earmark_private.with_total(o, total);
    end loop;
    return o;
end;
$$;

-- A fill that is held has arrived, so it is not missing, although what it may cost stays reserved. One that
-- repeats an id is no further fill.
create or replace function earmark_private.with_missing_fills(context earmark_private.config, o earmark_private.orders)
returns earmark_private.orders language plpgsql stable as $$
declare
    gap numeric := greatest(o.cancel_total, o.status_total) - o.filled_quantity;
    was_missing_since timestamptz := o.missing_since;
begin
    -- What was excused and has come after all excuses nothing else.
    if o.excused_quantity > gap then
        o.excused_quantity := greatest(gap, 0);
    end if;
    o.missing_since := null;
    if gap > coalesce(o.excused_quantity, 0) then
        select min(least(t.venue_time, t.received_at)) into o.missing_since
        from earmark_private.totals_of(o) as t
        where earmark_private.missing_from(o, t.booked_quantity) > (
            select coalesce(sum(h.quantity), 0)
            from earmark_private.held_for(o) as h
            where h.kind = 'fill' and (h.variant = 1 or not earmark_private.reuses_id(h))
        );
    end if;
    -- Once one total is met, the incident stays open for the next only if that is overdue too.
    if o.missing_overdue and o.missing_since is distinct from was_missing_since then
        o.missing_overdue := (o.missing_since <= earmark_private.due_through(context, 'window')) is true;
    end if;
    return o;
end;
$$;

-- The applied totals that a cancel's confirmation excludes: others, with no correction between to explain it.
create or replace function earmark_private.totals_excluded_by(
    ord earmark_private.orders, report earmark_private.reports
)
returns setof earmark_private.reports language sql stable as $$
    select *
    from earmark_private.totals_of(ord) as t
    where t.kind = 'cancelled' and t.quantity <> report.quantity and not exists (
        select from earmark_private.reports as c
        where c.account_id = ord.account_id and c.order_id = ord.order_id and c.kind = 'correction'
            and c.status = 'applied' and c.venue_time > least(t.venue_time, report.venue_time)
            and c.venue_time <= greatest(t.venue_time, report.venue_time)
    );
$$;
