-- Making and finding the rows of reports. One that is not stored yet has no received_at.

create or replace function earmark_private.blank_report()
returns earmark_private.reports language sql immutable as $$
    -- IMMUTABLE, so the planner works it out once.
    select jsonb_populate_record(null::earmark_private.reports, '{
        "variant": 1, "unmatched": false, "time_accepted": false, "price_accepted": false
    }');
$$;

create or replace function earmark_private.report_request(
    kind text, account_id text, order_id text, report_id text default '', venue_time timestamptz default null,
    quantity numeric default null, price numeric default null, fee numeric default null, corrects text default null,
    venue_order_id text default null, reason text default null, value numeric default null,
    fee_quantity numeric default 0
)
returns earmark_private.request language plpgsql stable as $$
declare
    report earmark_private.reports := earmark_private.blank_report();
begin
    report.account_id := account_id;
    report.order_id := earmark_private.checked_id('order_id', order_id);
    report.kind := kind;
    report.report_id := report_id;
    report.venue_time := venue_time;
    report.quantity := quantity;
    report.price := price;
    report.fee := fee;
    if corrects is not null or value is not null or fee_quantity is distinct from 0 then
        report := earmark_private.with_bill(report, value, fee_quantity);
        report.corrects := corrects;
        report.acted_by := case when kind = 'correction' then session_user end;
    end if;
    report.venue_order_id := venue_order_id;
    report.reason := reason;
    return earmark_private.new_request('report', account_id, order_id, report => report);
end;
$$;

create or replace function earmark_private.marked(
    report earmark_private.reports, status text, objection earmark_private.objection default null
)
returns earmark_private.reports language plpgsql immutable as $$
begin
    report.status := status;
    report.objection := objection.kind;
    report.objection_detail := objection.detail;
    return report;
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

create or replace function earmark_private.reports_of(account_id text, order_id text, kind text, other_kind text)
returns setof earmark_private.reports language sql stable as $$
    -- Planner: with "kind in (...)" it would read all of the order's fills as well.
    select * from earmark_private.reports as r where r.account_id = $1 and r.order_id = $2 and r.kind = $3
    union all
    select * from earmark_private.reports as r where r.account_id = $1 and r.order_id = $2 and r.kind = $4;
$$;

create or replace function earmark_private.held_for(account_id text, order_id text, unmatched boolean default false)
returns setof earmark_private.reports language sql stable as $$
    -- An unmatched report named an order that did not exist. It is not the report of one that is placed later.
    select *
    from earmark_private.reports as r
    where r.order_id = $2 and r.account_id = $1 and r.objection is not null and r.unmatched = $3;
$$;
