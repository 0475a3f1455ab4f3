-- The way from the venue to the engine, where reports are delayed, overtaken and doubled.

create or replace function earmark_paper.deliver(r earmark_paper.wire)
returns void language plpgsql as $$
begin
    case r.kind
    when 'accepted' then
        perform earmark.report_accepted(r.account_id, r.order_id);
    when 'rejected' then
        perform earmark.report_rejected(r.account_id, r.order_id, r.reason);
    when 'fill' then
        perform earmark.report_fill(r.account_id, r.order_id, r.report_id, r.quantity, r.price, r.venue_time, r.fee);
    when 'cancelled' then
        perform earmark.report_cancelled(r.account_id, r.order_id, r.venue_time, r.quantity, r.reason);
    when 'cancel_rejected' then
        perform earmark.report_cancel_rejected(r.account_id, r.order_id, r.report_id::integer, r.reason);
    when 'amended' then
        perform earmark.report_amended(r.account_id, r.order_id, r.report_id, r.venue_time, r.quantity, r.price);
    when 'amend_rejected' then
        perform earmark.report_amend_rejected(r.account_id, r.order_id, r.report_id, r.reason);
    end case;
end;
$$;

create or replace function earmark_paper.deliver_arrivals(o earmark_paper.book, clock timestamptz)
returns boolean language plpgsql as $$
declare
    report earmark_paper.wire;
begin
    for report in
        with arrived as (
            delete from earmark_paper.wire as w
            where w.account_id = o.account_id and w.order_id = o.order_id and w.arrives_at <= clock
            returning w.*
        )

        select * from arrived as a order by a.arrives_at, a.lane, a.number
    loop
        perform earmark_paper.deliver(report);
    end loop;
    return found;  -- had any arrived?
end;
$$;

create or replace function earmark_paper.send(
    c earmark_paper.conditions, o earmark_paper.book, kind text, report_id text default null,
    quantity numeric default null, price numeric default null, reason text default null,
    venue_time timestamptz default null
)
returns earmark_paper.book language plpgsql as $$
declare
    report earmark_paper.wire;
begin
    o.reports := o.reports + 1;
    report.account_id := o.account_id;
    report.order_id := o.order_id;
    report.number := o.reports;
    report.kind := kind;
    report.report_id := report_id;
    report.quantity := quantity;
    report.price := price;
    report.fee := case kind when 'fill' then earmark_paper.fee_for(quantity, price, c.fee_rate) end;
    report.reason := reason;
    report.venue_time := coalesce(venue_time, c.clock);

    -- Reports keep their order unless chance holds one back. None takes longer than the delay, and a copy never
    -- comes before its original.
    report.lane := 0;
    report.arrives_at := c.clock;
    if c.reorder_rate > 0 and earmark_paper.chance(c.seed, o, 'overtaken', o.reports) < c.reorder_rate then
        report.lane := 1;
        report.arrives_at := c.clock + c.delay;
    elsif c.delay > interval '0' or o.last_arrival_at > c.clock then
        report.arrives_at := greatest(
            o.last_arrival_at, c.clock + c.delay * earmark_paper.chance(c.seed, o, 'delay', o.reports)::float8
        );
        o.last_arrival_at := report.arrives_at;
    end if;

    if report.lane = 0 and report.arrives_at = c.clock then
        perform earmark_paper.deliver(report);
    else
        insert into earmark_paper.wire select report.*;
    end if;

    if c.duplicate_rate > 0 and earmark_paper.chance(c.seed, o, 'doubled', o.reports) < c.duplicate_rate then
        report.lane := 2;
        report.arrives_at := greatest(report.arrives_at, c.clock + c.delay);
        insert into earmark_paper.wire select report.*;
    end if;
    return o;
end;
$$;

create or replace function earmark_paper.is_on_its_way(o earmark_paper.book, kinds text[])
returns boolean language plpgsql stable as $$
begin
    -- Has the engine yet to hear a report of one of these kinds? A copy tells it nothing.
    return exists (
        select from earmark_paper.wire as w
        where w.account_id = o.account_id and w.order_id = o.order_id and w.kind = any(kinds) and w.lane < 2
    );
end;
$$;

create or replace function earmark_paper.filled(o earmark_paper.book)
returns numeric language plpgsql stable as $$
begin
    -- The venue's total: what the engine has booked, and the venue's fills that it has yet to book. Counted so,
    -- a fill or a correction that somebody reported by hand is part of it.
    return (
        select e.filled_quantity from earmark.orders as e where e.account_id = o.account_id and e.order_id = o.order_id
    ) + case when o.fills = 0 then 0 else (
        select coalesce(sum(w.quantity), 0)
        from earmark_paper.wire as w
        where w.account_id = o.account_id and w.order_id = o.order_id and w.kind = 'fill' and w.lane < 2
    ) + (
        -- A fill that overtook the confirmation of a larger quantity.
        select coalesce(sum(h.quantity), 0)
        from earmark.held_reports as h
        where h.account_id = o.account_id and h.order_id = o.order_id and h.kind = 'fill'
            and h.report_id like 'paper-%'
    ) end;
end;
$$;
