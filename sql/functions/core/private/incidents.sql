create or replace function earmark_private.incident_payload(incident earmark_private.incidents)
returns jsonb language plpgsql stable as $$
begin
    return (
        select to_jsonb(i) || jsonb_build_object(
            'opened_at', earmark_private.iso(i.opened_at), 'resolved_at', earmark_private.iso(i.resolved_at)
        )
        from earmark.incidents as i
        where i.incident_id = incident.incident_id
    );
end;
$$;

create or replace function earmark_private.announce_incident(
    context earmark_private.config, incident earmark_private.incidents
)
returns void language plpgsql as $$
begin
    if not context.subscribed then
        return;
    end if;
    perform earmark_private.emit_event(
        context, case when incident.resolved_at is null then 'incident.opened' else 'incident.resolved' end,
        incident.owner_id, earmark_private.incident_payload(incident)
    );
    if incident.alert_group_id is not null and incident.resolved_at is null then
        perform earmark_private.page_for_group(context, incident);
    elsif incident.alert_group_id is not null then
        perform earmark_private.review_alert_group(context, incident.alert_group_id);
    elsif incident.resolved_at is null then
        perform earmark_private.raise_alert(context, incident);
    elsif incident.alert_at is not null then
        perform earmark_private.end_alert(context, incident);
    end if;
end;
$$;

create or replace function earmark_private.close_incident(
    context earmark_private.config, incident_id bigint, resolution text, note text default null
)
returns void language plpgsql as $$
#variable_conflict use_variable
declare
    incident earmark_private.incidents;
begin
    update earmark_private.incidents as i
    set
        resolved_at = context.clock,
        resolution = resolution,
        resolved_by = case when note is not null then session_user end,
        note = note
    where i.incident_id = incident_id
    returning * into incident;
    perform earmark_private.announce_incident(context, incident);
end;
$$;

create or replace function earmark_private.set_incident(
    context earmark_private.config, owner_kind text, owner_id text, subject text, kind text, detail text,
    about text default ''
)
returns void language plpgsql as $$
#variable_conflict use_variable
declare
    incident earmark_private.incidents;
    cause text;
begin
    -- Makes an incident open, with this detail, or closed if the detail is null. The owner is locked.
    select * into incident
    from earmark_private.incidents as i
    where i.owner_id = owner_id collate "C" and i.subject = subject collate "C" and i.kind = kind collate "C"
        and i.about = about collate "C" and i.owner_kind = owner_kind and i.resolved_at is null;

    if incident.detail is not distinct from detail then
        return;
    elsif detail is null then
        perform earmark_private.close_incident(context, incident.incident_id, 'cleared');
    elsif found then
        update earmark_private.incidents as i set detail = detail where i.incident_id = incident.incident_id;
        if context.clock < incident.alert_at then
            perform earmark_private.reword_alert(incident);
        end if;
    else
        if context.subscribed then
            cause := earmark_private.shared_cause(owner_id, subject, kind, about);
        end if;
        if cause is not null then
            incident.alert_group_id := earmark_private.join_alert_group(context, cause);
        end if;
        insert into earmark_private.incidents (
            opened_at, alert_at, alert_group_id, owner_kind, owner_id, subject, kind, about, detail
        )
        values (
            context.clock, earmark_private.alert_time(context), incident.alert_group_id, owner_kind, owner_id, subject,
            kind, about, detail
        )
        returning * into incident;
        perform earmark_private.announce_incident(context, incident);
        if owner_kind = 'saga' then
            perform earmark_private.tally_step(owner_id, subject, kind);
        end if;
    end if;
end;
$$;
