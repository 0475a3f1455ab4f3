-- One fault can open an incident on each of thousands of orders. Such incidents form a group, which pages through the
-- alert of one of them, and ends when the last has closed. Nothing here waits for a lock.

create or replace function earmark_private.shared_cause(owner_id text, subject text, kind text, about text)
returns text language plpgsql stable as $$
#variable_conflict use_variable
begin
    -- What an incident that is about to open may have in common with many others. Null if it pages by itself.
    if kind = 'unanswered' then
        return (
            select 'unanswered on ' || m.channel
            from earmark_private.messages as m
            where m.key = owner_id collate "C" and m.subject = subject collate "C" and m.kind = about collate "C"
            limit 1
        );
    end if;
    return case when kind = 'release_failing' then kind end;
end;
$$;

create or replace function earmark_private.join_alert_group(context earmark_private.config, cause text)
returns bigint language plpgsql as $$
#variable_conflict use_variable
declare
    subscribers text[] := earmark_private.subscribers_of('alert.opened');
    joined earmark_private.alert_groups;
begin
    -- Returns the group, locked, so that it cannot end without having seen its new incident. A group that has been
    -- quiet takes no more: one lost order that stays open must not hide the next outage. Nor does a group that a
    -- new subscriber has not heard of.
    select * into joined
    from earmark_private.alert_groups as g
    where g.cause = cause and g.subscribers = subscribers and g.last_joined_at > context.clock - interval '15 minutes'
    order by g.alert_group_id
    limit 1
    for update skip locked;

    if not found then
        insert into earmark_private.alert_groups (last_joined_at, cause, subscribers)
        values (context.clock, cause, subscribers)
        returning * into joined;
    elsif joined.last_joined_at <> context.clock then
        update earmark_private.alert_groups as g
        set last_joined_at = context.clock
        where g.alert_group_id = joined.alert_group_id;
    end if;
    return joined.alert_group_id;
end;
$$;

create or replace function earmark_private.page_for_group(
    context earmark_private.config, incident earmark_private.incidents
)
returns void language plpgsql as $$
begin
    -- The incident has just joined its group, and pages if it is the first.
    update earmark_private.alert_groups as g
    set paged_incident_id = incident.incident_id
    where g.alert_group_id = incident.alert_group_id and g.paged_incident_id is null;
    if found then
        perform earmark_private.raise_alert(context, incident);
    end if;
end;
$$;

create or replace function earmark_private.outdated_alert(group_id bigint)
returns earmark_private.incidents language plpgsql as $$
#variable_conflict use_variable
declare
    paged earmark_private.incidents;
    closed_within_grace boolean;
begin
    -- The incident through which the group pages, if its alert must now end. Otherwise null.
    select i.* into paged
    from earmark_private.alert_groups as g
    inner join earmark_private.incidents as i on g.paged_incident_id = i.incident_id
    where g.alert_group_id = group_id;
    closed_within_grace := paged.resolved_at < paged.alert_at;
    if closed_within_grace or paged.resolved_at is not null and not exists (
        select from earmark_private.incidents as i where i.alert_group_id = group_id and i.resolved_at is null
    ) then
        return paged;
    end if;
    return null;
end;
$$;

create or replace function earmark_private.review_alert_group(context earmark_private.config, group_id bigint)
returns void language plpgsql as $$
#variable_conflict use_variable
declare
    paged earmark_private.incidents := earmark_private.outdated_alert(group_id);
    successor earmark_private.incidents;
begin
    -- Runs when an incident closes, and before each claim of events: two transactions that close the last two
    -- incidents each see the other's as open. It locks only if there is something to do, and then looks again.
    if paged.incident_id is null then
        return;
    end if;
    perform from earmark_private.alert_groups as g where g.alert_group_id = group_id for update skip locked;
    if not found then
        return;
    end if;
    paged := earmark_private.outdated_alert(group_id);
    if paged.incident_id is null then
        return;
    end if;

    perform earmark_private.end_alert(context, paged);
    if paged.resolved_at < paged.alert_at then
        -- It closed too soon to page, so the next that has not takes its place.
        select * into successor
        from earmark_private.incidents as i
        where i.alert_group_id = group_id and i.incident_id > paged.incident_id
            and (i.resolved_at < i.alert_at) is not true
        order by i.incident_id
        limit 1;
    end if;
    if successor.incident_id is null then
        delete from earmark_private.alert_groups as g where g.alert_group_id = group_id;
    else
        update earmark_private.alert_groups as g
        set paged_incident_id = successor.incident_id
        where g.alert_group_id = group_id;
        perform earmark_private.raise_alert(context, successor);
    end if;
end;
$$;

create or replace function earmark_private.count_in_alerts(message_ids uuid[])
returns void language plpgsql as $$
declare
    alert record;
    members record;
begin
    -- These events are locked, and about to be delivered. A group's alert gets its count now, when it is at its best.
    for alert in
        select m.message_id, m.kind, i.alert_group_id, i.detail
        from earmark_private.messages as m
        cross join lateral (
            select * from earmark_private.incidents as paged
            where paged.incident_id = case when m.kind ^@ 'alert.' then (m.payload ->> 'incident_id')::bigint end
            offset 0
        ) as i
        where m.message_id = any(message_ids) and m.attempt = 0 and i.alert_group_id is not null
    loop
        select count(*) as incidents, max(i.resolved_at) as last_resolved_at into members
        from earmark_private.incidents as i
        where i.alert_group_id = alert.alert_group_id;
        continue when members.incidents = 1;

        update earmark_private.messages as m
        set payload = m.payload || jsonb_strip_nulls(jsonb_build_object(
            'count', members.incidents,
            'detail', format('%s incidents page as this one. One of them: %s', members.incidents, alert.detail),
            'resolved_at',
            case when alert.kind = 'alert.resolved' then earmark_private.iso(members.last_resolved_at) end
        ))
        where m.message_id = alert.message_id;
    end loop;
end;
$$;
