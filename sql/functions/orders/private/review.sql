-- After each new fact: held reports are judged again, and incidents are set to what the facts imply.

create or replace function earmark_private.reach_of(
    decision earmark_private.decision, before earmark_private.orders, after earmark_private.orders
)
returns text language sql immutable as $$
    -- Which held reports a decision can have changed. Most leave alone the fills that there is no room for. One that
    -- names an unknown fill is judged along with that fill, so only an operator's or another rare step looks at 'all'.
    select case
        when decision.outcome is null then 'all'
        when after.ordered_quantity <> before.ordered_quantity or after.filled_quantity < before.filled_quantity
            or after.rejected <> before.rejected or cardinality(decision.reports) > 1 then 'overfills'
        when decision.outcome = 'applied' then 'disputes'
        -- Even held, a correction can explain a copy of its fill, and a confirmation can have a cancel made again.
        when (decision.reports[1]).kind = 'correction' or after.cancel_requests > before.cancel_requests then 'disputes'
    end;
$$;

create or replace function earmark_private.rejudge(
    context earmark_private.config, ord earmark_private.orders, reach text
)
returns earmark_private.orders language plpgsql as $$
declare
    report earmark_private.reports;
    version_before integer;
begin
    while ord.held_count > 0 and reach is not null and ord.version is distinct from version_before loop
        version_before := ord.version;
        for report in
            select * from earmark_private.held_for(ord.account_id, ord.order_id) as h
            where h.objection = 'contradiction'
            union all
            select * from earmark_private.held_for(ord.account_id, ord.order_id) as h
            where h.objection = 'overfill' and h.kind = 'amended' and reach = 'disputes'
            union all
            select * from earmark_private.held_for(ord.account_id, ord.order_id) as h
            where h.objection = 'overfill' and reach <> 'disputes'
            union all
            select * from earmark_private.held_for(ord.account_id, ord.order_id) as h
            where reach = 'all' and h.objection in ('unknown_fill', 'unknown_order')
            order by venue_time nulls first, kind, report_id, variant
        loop
            -- It may have been applied in this round, along with its fill or its correction, or changed by a copy.
            if ord.version > version_before then
                report := earmark_private.reloaded(report);
                continue when report.status <> 'held';
            end if;
            if report.kind = 'fill' and report.variant > 1 and earmark_private.is_explained_copy(report) then
                ord := earmark_private.merge_copy(context, ord, report);
            else
                ord := earmark_private.save(context, earmark_private.judge(context, ord, report), ord);
            end if;
        end loop;
        reach := case reach when 'disputes' then 'overfills' else reach end;
    end loop;
    return ord;
end;
$$;

create or replace function earmark_private.held_in_words(
    account_id text, order_id text, objection text, held_count integer default null
)
returns text language plpgsql stable as $$
#variable_conflict use_variable
declare
    shown constant integer := 3;
    reason text collate "default" := objection;  -- Planner: as the index has it.
    unmatched boolean := objection = 'unknown_order';
    words text[] := array(
        select format('%s %s, and is held.', earmark_private.described(h), h.objection_detail)
        from earmark_private.held_for(account_id, order_id, unmatched) as h
        where h.objection = reason
        order by h.kind, h.report_id, h.variant
        limit shown + 1
    );
begin
    -- The first few of the reports that are held for this reason, in sentences, or null if there are none. Given the
    -- order's held_count, it counts the others, which are usually none.
    if cardinality(words) > shown then
        words[shown + 1] := format('%s more are in earmark.held_reports.', coalesce(
            held_count
            - (select count(*) from earmark_private.held_for(account_id, order_id) as h where h.objection < reason)
            - (select count(*) from earmark_private.held_for(account_id, order_id) as h where h.objection > reason),
            (select count(*) from earmark_private.held_for(account_id, order_id, unmatched) as h)
        ) - shown);
    end if;
    return nullif(array_to_string(words, ' '), '');
end;
$$;

create or replace function earmark_private.contradiction_in_words(o earmark_private.orders)
returns text language sql stable as $$
    -- Speed: contradiction_in is prepared for every batch, so it has no figures.
    select case
        when o.booked_beyond_limit and o.amount is not null then format(
            'Its fills have cost %s with their fees, and the order was for %s.',
            earmark_private.as_money(o.spent), earmark_private.as_money(o.amount)
        )
        else earmark_private.contradiction_in(o)
    end;
$$;

create or replace function earmark_private.review_incidents(context earmark_private.config, ord earmark_private.orders)
returns void language plpgsql as $$
declare
    incident_kind text;
    detail text;
begin
    foreach incident_kind in array array['overfill', 'unknown_fill', 'contradiction', 'missing_fills'] loop
        detail := case
            when ord.held_count > 0 and incident_kind <> 'missing_fills'
                then earmark_private.held_in_words(ord.account_id, ord.order_id, incident_kind, ord.held_count)
        end;
        if incident_kind = 'contradiction' then
            detail := nullif(concat_ws(' ', earmark_private.contradiction_in_words(ord), detail), '');
        elsif incident_kind = 'missing_fills' and ord.missing_overdue then
            detail := format(
                'The venue counts %s filled, and %s is booked. Fetch the missing fills from the venue.',
                trim_scale(greatest(ord.cancel_total, ord.status_total)), ord.filled_quantity
            );
        end if;
        perform earmark_private.set_incident(context, 'account', ord.account_id, ord.order_id, incident_kind, detail);
    end loop;
end;
$$;

create or replace function earmark_private.may_need_review(before earmark_private.orders, after earmark_private.orders)
returns boolean language sql immutable as $$
    -- Speed: quicker to prepare than needs_review for both, and true whenever that is.
    select greatest(before.held_count, after.held_count) > 0 or before.booked_beyond_limit or after.booked_beyond_limit
        or before.splits is not null or after.heard_unsent is not null
        or coalesce(before.missing_since, after.missing_since, after.cancelled_at) is not null
        or coalesce(before.booked_off_value, after.booked_off_value, false);
$$;

create or replace function earmark_private.review_order(
    context earmark_private.config, before earmark_private.orders, after earmark_private.orders,
    decision earmark_private.decision default null
)
returns void language plpgsql as $$
begin
    if earmark_private.needs_review(before) or earmark_private.needs_review(after) then
        perform earmark_private.review_incidents(
            context, earmark_private.rejudge(context, after, earmark_private.reach_of(decision, before, after))
        );
    end if;
end;
$$;

create or replace function earmark_private.outcome_after_review(report earmark_private.reports, outcome text)
returns text language plpgsql stable as $$
begin
    -- A report that was held may have freed another, and been applied along with that.
    if outcome = 'held' then
        return (earmark_private.reloaded(report)).status;
    end if;
    return outcome;
end;
$$;

create or replace function earmark_private.review_unmatched(
    context earmark_private.config, account_id text, order_id text
)
returns void language sql as $$
    select earmark_private.set_incident(
        context, 'account', account_id, order_id, 'unknown_order',
        earmark_private.held_in_words(account_id, order_id, 'unknown_order')
    );
$$;
