-- After each new fact: held reports are judged again, and incidents are set to what the facts imply.

create or replace function earmark_private.rejudge(context earmark_private.config, ord earmark_private.orders)
returns earmark_private.orders language plpgsql as $$
declare
    report earmark_private.reports;
    booking earmark_private.booking;
    objection earmark_private.objection;
    version_before integer;
begin
    while ord.held_count > 0 and ord.version is distinct from version_before loop
        version_before := ord.version;
        for report in
            select * from earmark_private.held_for(ord) as h
            order by h.venue_time nulls first, h.kind, h.report_id, h.variant
        loop
            -- It may have been applied in this round, along with its fill or its correction, or changed by a copy.
            if ord.version > version_before then
                report := earmark_private.reloaded(report);
                continue when report.status <> 'held';
            end if;
            if report.kind = 'fill' and report.variant > 1 and earmark_private.is_explained_copy(report) then
                ord := earmark_private.merge_copy(context, ord, report);
                continue;
            end if;
            if report.kind in ('fill', 'correction') then
                booking := earmark_private.booking_for(ord, report);
            end if;
            objection := earmark_private.objection_to(ord, report, booking);
            if objection.kind is null then
                ord := earmark_private.apply_report(
                    context, earmark_private.lock_account(ord.account_id), ord, report, booking
                );
            elsif (objection.kind, objection.detail) <> (report.objection, report.objection_detail) then
                perform earmark_private.store_report(context, report, 'held', objection);
            end if;
        end loop;
    end loop;
    return ord;
end;
$$;

-- The first few of some held reports, in sentences, or null if there are none.
create or replace function earmark_private.held_in_words(held earmark_private.reports[])
returns text language sql stable as $$
    select string_agg(first_few.words, ' ')
        || case when cardinality(held) > 3
            then format(' %s more are in earmark.held_reports.', cardinality(held) - 3) else ''
        end
    from (
        select format('%s %s, and is held.', earmark_private.described(h), h.objection_detail) as words
        from unnest(held) as h
        order by h.kind, h.report_id, h.variant
        limit 3
    ) as first_few;
$$;

create or replace function earmark_private.review_incidents(context earmark_private.config, ord earmark_private.orders)
returns void language plpgsql as $$
declare
    incident_kind text;
    detail text;
begin
    foreach incident_kind in array array['overfill', 'unknown_fill', 'contradiction'] loop
        detail := earmark_private.held_in_words(array(
            select h from earmark_private.held_for(ord) as h where h.objection = incident_kind
        ));
        if incident_kind = 'contradiction' then
            detail := nullif(concat_ws(' ', earmark_private.contradiction_in(ord), detail), '');
        end if;
        perform earmark_private.set_incident(context, 'account', ord.account_id, ord.order_id, incident_kind, detail);
    end loop;

    perform earmark_private.set_incident(
        context, 'account', ord.account_id, ord.order_id, 'missing_fills',
        case when ord.missing_overdue then format(
            'The venue counts %s filled, and %s is booked. Fetch the missing fills from the venue.',
            trim_scale(greatest(ord.cancel_total, ord.status_total)), ord.filled_quantity
        ) end
    );
end;
$$;

create or replace function earmark_private.review_order(
    context earmark_private.config, before earmark_private.orders, after earmark_private.orders
)
returns earmark_private.orders language plpgsql as $$
begin
    if earmark_private.is_troubled(before) or earmark_private.is_troubled(after) then
        after := earmark_private.rejudge(context, after);
        perform earmark_private.review_incidents(context, after);
    end if;
    return after;
end;
$$;

create or replace function earmark_private.review_strays(context earmark_private.config, account_id text, order_id text)
returns void language plpgsql as $$
begin
    perform earmark_private.set_incident(
        context, 'account', account_id, order_id, 'unknown_order',
        earmark_private.held_in_words(array(select s from earmark_private.strays_for(account_id, order_id) as s))
    );
end;
$$;
