create or replace function earmark_private.actions_for(incident earmark_private.incidents)
returns text[] language sql stable as $$
    select case
        when incident.owner_kind = 'saga' then earmark_private.saga_actions(incident)
        when incident.owner_kind = 'event' then array['retry', 'skip']
        when incident.kind in ('overfill', 'contradiction') then array['book', 'dismiss']
        when incident.kind in ('unknown_order', 'unknown_fill', 'unreadable_report', 'poll_failing')
            then array['dismiss']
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
            when cardinality(earmark_private.actions_for(incident)) > 0
                then 'It allows: ' || array_to_string(earmark_private.actions_for(incident), ', ') || '.'
            when incident.kind = 'shortfall' then 'It closes when the account gets what it lacks.'
            when incident.kind = 'unanswered' and incident.owner_kind = 'account'
                then 'It closes when the venue answers. earmark.close_order ends an order that the venue lost.'
            else 'It closes by itself once its cause is mended.'
        end;
end;
$$;

create or replace function earmark.resolve_incident(incident_id bigint, action text, note text)
returns setof earmark.incidents rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
    context earmark_private.config := earmark_private.context();
    incident earmark_private.incidents;
    event earmark_private.messages;
begin
    action := earmark_private.checked_keyword('action', action, '{book,dismiss,release,retry,skip,compensate}');
    note := earmark_private.checked_note(note);
    select * into incident from earmark_private.incidents as i where i.incident_id = incident_id;
    if not found then
        perform earmark_private.not_found('incident_id', incident_id::text, 'earmark.incidents lists them.');
    end if;

    perform earmark_private.lock_owner(incident.owner_kind, incident.owner_id, true);
    if incident.owner_kind = 'event' then
        select * into event from earmark_private.messages as m where m.message_id = incident.subject::uuid for update;
    elsif incident.owner_kind = 'venue' then
        perform earmark_private.lock_venue(incident.owner_id);
    end if;
    select * into incident from earmark_private.incidents as i where i.incident_id = incident_id;
    if incident.resolution is distinct from action then
        if incident.resolved_at is not null or action <> all(earmark_private.actions_for(incident)) then
            perform earmark_private.refuse_action(incident, action);
        end if;
        -- Closed first: whatever the facts still imply afterwards is a new incident.
        perform earmark_private.close_incident(context, incident_id, action, note);
        perform earmark_private.record_action('resolve_incident', incident_id || ' ' || action, note);
        if incident.owner_kind = 'account' then
            perform earmark_private.resolve_order_incident(context, incident, action);
        elsif incident.owner_kind = 'saga' then
            perform earmark_private.resolve_saga_incident(context, incident, action);
        elsif action = 'retry' then
            perform earmark_private.deliver_again(context, event.message_id, context.unanswered_incident_after);
        elsif incident.owner_kind = 'event' then
            perform earmark_private.remove_event(context, event);
        end if;
    end if;
    return query select * from earmark.incidents as i where i.incident_id = incident_id;
end;
$$;

comment on function earmark.resolve_incident is
'An operator''s decision on an open incident, recorded with session_user and the note. book applies the held '
'reports, dismiss sets them aside, and release gives up on missing fills. For a saga or an event, retry sends '
'it again, skip says that it was done by hand, and compensate turns a saga back.';
grant execute on function earmark.resolve_incident to earmark_operator;
