create or replace function earmark_private.actions_for(incident earmark_private.incidents)
returns text[] language sql stable as $$
    select case
        when incident.owner_kind = 'saga' then earmark_private.saga_actions(incident)
        when incident.owner_kind = 'event' then array['retry', 'skip']
        when incident.kind in ('overfill', 'contradiction') then array['book', 'dismiss']
        when incident.kind in ('unknown_order', 'unknown_fill', 'unreadable_report', 'poll_failing', 'order_changed')
            then array['dismiss']
        when incident.kind = 'double_dividend' then array['dismiss']
        when incident.kind = 'missing_fills' then array['release']
        else array[]::text[]
    end;
$$;

create or replace function earmark_private.refuse_action(incident earmark_private.incidents, action text)
returns void language plpgsql stable as $$
begin
    if incident.resolved_at is not null then
        raise exception 'incident_id % is already resolved (%), so action % does nothing',
            incident.incident_id, incident.resolution, earmark_private.quoted(action)
            using errcode = 'MK007', hint = 'An incident closes by itself once the facts no longer imply it.';
    end if;
    raise exception 'action % does not apply to an incident of kind %', earmark_private.quoted(action), incident.kind
        using errcode = 'MK007', hint = case
            when action = 'compensate' and incident.owner_kind = 'saga'
                then 'Only a running saga whose pivot is not sent can turn back. If the pivot is known to have '
                    'failed, say so with earmark.reply.'
            when action = 'skip' and earmark_private.awaits_order(incident)
                then 'Only its order can answer an order step. Cancel the order, or end one that the venue lost with '
                    'earmark.close_order.'
            when cardinality(earmark_private.actions_for(incident)) > 0
                then 'It allows: ' || array_to_string(earmark_private.actions_for(incident), ', ') || '.'
            when incident.kind = 'shortfall' then 'It closes when the account gets what it lacks.'
            when incident.kind = 'unanswered' and incident.owner_kind = 'account'
                then 'It closes when the venue answers. earmark.close_order ends an order that the venue lost.'
            else 'It closes by itself once its cause is mended.'
        end;
end;
$$;

create or replace function earmark_private.checked_action(action text)
returns text language sql stable as $$
    select earmark_private.checked_keyword('action', action, '{book,dismiss,release,retry,skip,compensate}');
$$;

create or replace function earmark_private.load_incident(argument text, incident_id bigint)
returns earmark_private.incidents language plpgsql stable as $$
#variable_conflict use_variable
declare
    incident earmark_private.incidents;
begin
    select * into incident from earmark_private.incidents as i where i.incident_id = incident_id;
    if not found then
        perform earmark_private.not_found(argument, incident_id::text, 'earmark.incidents lists them.');
    end if;
    return incident;
end;
$$;

create or replace function earmark_private.lock_for_resolving(incident earmark_private.incidents)
returns void language plpgsql as $$
begin
    perform earmark_private.lock_owner(incident.owner_kind, incident.owner_id, true);
    if incident.owner_kind = 'event' then
        perform from earmark_private.messages as m where m.message_id = incident.subject::uuid for update;
    elsif incident.owner_kind = 'venue' then
        perform earmark_private.lock_venue(incident.owner_id);
    end if;
end;
$$;

create or replace function earmark_private.resolve(
    context earmark_private.config, incident earmark_private.incidents, action text, note text, may_be_closed boolean
)
returns void language plpgsql as $$
declare
    event earmark_private.messages;
begin
    -- Its owner is locked. The incident was read before that, so it is read again.
    if incident.owner_kind = 'saga' then
        perform earmark_private.catch_up(context, earmark_private.load_saga(incident.owner_id));
    end if;
    incident := earmark_private.load_incident('incident_id', incident.incident_id);
    if incident.resolution = action or may_be_closed and incident.resolved_at is not null then
        return;
    elsif incident.resolved_at is not null or action <> all(earmark_private.actions_for(incident)) then
        perform earmark_private.refuse_action(incident, action);
    end if;

    -- Closed first: whatever the facts still imply afterwards is a new incident.
    perform earmark_private.close_incident(context, incident.incident_id, action, note);
    perform earmark_private.record_action('resolve_incident', incident.incident_id || ' ' || action, note);
    if incident.kind = 'order_changed' then
        perform earmark_private.accept_changed_order(incident);
    elsif incident.kind = 'double_dividend' then
        return;
    elsif incident.owner_kind = 'account' then
        perform earmark_private.resolve_order_incident(context, incident, action);
    elsif incident.owner_kind = 'saga' then
        perform earmark_private.resolve_saga_incident(context, incident, action);
    elsif action = 'retry' then
        perform earmark_private.deliver_again(context, incident.subject::uuid, context.unanswered_incident_after);
    elsif incident.owner_kind = 'event' then
        select * into event from earmark_private.messages as m where m.message_id = incident.subject::uuid;
        perform earmark_private.remove_event(context, event);
    end if;
end;
$$;

create or replace function earmark.resolve_incident(incident_id bigint, action text, note text)
returns setof earmark.incidents rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
    incident earmark_private.incidents;
begin
    action := earmark_private.checked_action(action);
    note := earmark_private.checked_note(note);
    incident := earmark_private.load_incident('incident_id', incident_id);
    perform earmark_private.lock_for_resolving(incident);
    perform earmark_private.resolve(earmark_private.context(), incident, action, note, may_be_closed => false);
    return query select * from earmark.incidents as i where i.incident_id = incident_id;
end;
$$;

comment on function earmark.resolve_incident is
'An operator''s decision on an open incident, recorded with session_user and the note. book applies the held '
'reports, dismiss sets them aside, and release gives up on missing fills. For a saga or an event, retry sends '
'it again, skip says that it was done by hand, and compensate turns a saga back.';
grant execute on function earmark.resolve_incident to earmark_operator;

create or replace function earmark.resolve_incidents(incident_ids bigint[], action text, note text)
returns setof earmark.incidents language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    incidents earmark_private.incidents[];
    incident earmark_private.incidents;
    context earmark_private.config;
begin
    action := earmark_private.checked_action(action);
    note := earmark_private.checked_note(note);
    if incident_ids is null then
        perform earmark_private.invalid('incident_ids', 'an array', null, 'Pass ''{}'' for none.');
    elsif cardinality(incident_ids) > 10000 then
        raise exception 'incident_ids must be at most 10,000, got %', cardinality(incident_ids)
            using errcode = 'MK006', hint = 'Resolve them in several calls.';
    end if;
    incidents := array(
        select earmark_private.load_incident('each of incident_ids', id) from unnest(incident_ids) as id
    );

    -- All locks come first, in one order, so that two calls cannot deadlock.
    for incident in
        select * from unnest(incidents) as i order by i.owner_kind collate "C", i.owner_id, i.subject
    loop
        perform earmark_private.lock_for_resolving(incident);
    end loop;
    context := earmark_private.context();
    foreach incident in array incidents loop
        perform earmark_private.resolve(context, incident, action, note, may_be_closed => true);
    end loop;
    return query
    select i.*
    from unnest(incident_ids) with ordinality as given (incident_id, place)
    inner join earmark.incidents as i on given.incident_id = i.incident_id
    order by given.place;
end;
$$;

comment on function earmark.resolve_incidents is
'resolve_incident for up to 10,000 incidents, in the order given, with a row for each. One that has closed is no '
'error: its resolution says how. If the action does not apply to one that is open, it raises, and none is resolved.';
grant execute on function earmark.resolve_incidents to earmark_operator;
