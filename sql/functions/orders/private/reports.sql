-- Making, storing and finding the rows of reports. One that is not stored yet has no received_at.

create or replace function earmark_private.new_report(kind text, account_id text, order_id text)
returns earmark_private.reports language plpgsql stable as $$
declare
    report earmark_private.reports;
begin
    report.account_id := account_id;
    report.order_id := earmark_private.checked_id('order_id', order_id);
    report.kind := kind;
    report.report_id := '';
    report.variant := 1;
    report.stray := false;
    report.vouched_time := false;
    report.vouched_price := false;
    return report;
end;
$$;

create or replace function earmark_private.new_fill(
    context earmark_private.config, account_id text, order_id text, fill_id text, quantity numeric, price numeric,
    executed_at timestamptz, fee numeric
)
returns earmark_private.reports language plpgsql stable as $$
declare
    report earmark_private.reports := earmark_private.new_report('fill', account_id, order_id);
begin
    report.report_id := earmark_private.checked_id('fill_id', fill_id);
    report.quantity := earmark_private.checked_positive('quantity', quantity);
    report.price := earmark_private.checked_positive('price', price);
    report.fee := earmark_private.checked_signed('fee', fee);
    report.venue_time := earmark_private.checked_past('executed_at', executed_at, context.clock);
    return report;
end;
$$;

-- A fill's row once this booking is applied.
create or replace function earmark_private.booked(booking earmark_private.booking, symbol text)
returns earmark_private.reports language plpgsql immutable as $$
declare
    fill earmark_private.reports := booking.fill;
begin
    if fill.vouched_time or fill.vouched_price then  -- an operator accepted its figures, not whatever they become
        if (fill.booked_quantity, fill.booked_price, fill.booked_fee) <> (booking.quantity, booking.price, booking.fee)
        then
            fill.vouched_time := false;
            fill.vouched_price := false;
        end if;
    end if;
    fill.symbol := symbol;
    fill.booked_quantity := booking.quantity;
    fill.booked_price := booking.price;
    fill.booked_fee := booking.fee;
    return fill;
end;
$$;

create or replace function earmark_private.store_report(
    context earmark_private.config, report earmark_private.reports, status text,
    objection earmark_private.objection default null
)
returns void language plpgsql as $$
#variable_conflict use_variable
begin
    report.status := status;
    report.objection := objection.kind;
    report.objection_detail := objection.detail;
    if report.received_at is null then
        report.received_at := context.clock;
        insert into earmark_private.reports select report.*;
        return;
    end if;

    -- What the venue said never changes, but for a time that a repeat shows to have been earlier.
    update earmark_private.reports as r
    set
        status = status, objection = report.objection, objection_detail = report.objection_detail,
        venue_time = report.venue_time, stray = report.stray,
        vouched_time = report.vouched_time, vouched_price = report.vouched_price,
        corrected_fill_id = report.corrected_fill_id, symbol = report.symbol,
        booked_quantity = report.booked_quantity, booked_price = report.booked_price, booked_fee = report.booked_fee
    where r.account_id = report.account_id and r.order_id = report.order_id and r.kind = report.kind
        and r.report_id = report.report_id and r.variant = report.variant;
end;
$$;

create or replace function earmark_private.same_id_as(report earmark_private.reports)
returns setof earmark_private.reports language sql stable as $$
    select *
    from earmark_private.reports as r
    where r.account_id = report.account_id and r.order_id = report.order_id and r.kind = report.kind
        and r.report_id = report.report_id;
$$;

create or replace function earmark_private.reloaded(report earmark_private.reports)
returns earmark_private.reports language sql stable as $$
    select * from earmark_private.same_id_as(report) as r where r.variant = report.variant;
$$;

-- An order's reports of two kinds. With "kind in (...)" the planner would read all its fills as well.
create or replace function earmark_private.reports_of(account_id text, order_id text, kind text, other_kind text)
returns setof earmark_private.reports language sql stable as $$
    select * from earmark_private.reports as r where r.account_id = $1 and r.order_id = $2 and r.kind = $3
    union all
    select * from earmark_private.reports as r where r.account_id = $1 and r.order_id = $2 and r.kind = $4;
$$;

create or replace function earmark_private.held_for(ord earmark_private.orders)
returns setof earmark_private.reports language sql stable as $$
    select *
    from earmark_private.reports as r
    where r.order_id = ord.order_id and r.account_id = ord.account_id and r.objection is not null and not r.stray;
$$;

create or replace function earmark_private.strays_for(account_id text, order_id text)
returns setof earmark_private.reports language sql stable as $$
    select *
    from earmark_private.reports as r
    where r.order_id = strays_for.order_id and r.account_id = strays_for.account_id and r.objection is not null
        and r.stray;
$$;
