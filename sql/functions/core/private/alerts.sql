-- Paging. An incident's alert is written when it opens, to be delivered once the grace period is over, and is
-- taken back if the incident closes first. So no sweep has to run for a page to go out.

create or replace function earmark_private.alert_time(context earmark_private.config)
returns timestamptz language plpgsql stable as $$
begin
    -- When an incident that opens now would page. Null if nobody listens.
    if not context.subscribed then
        return null;
    end if;
    return context.clock + (
        select make_interval(secs => extract(epoch from s.value::interval))
        from earmark.settings as s
        where s.name = 'alert_after'
    );
end;
$$;

create or replace function earmark_private.alert_key(incident earmark_private.incidents)
returns text language sql immutable as $$
    -- A key of its own, so that its grace period holds up no other event.
    select 'incident ' || incident.incident_id::text;
$$;

create or replace function earmark_private.alert_payload(incident earmark_private.incidents)
returns jsonb language plpgsql stable as $$
begin
    return earmark_private.incident_payload(incident) || jsonb_build_object('database', current_database(), 'count', 1);
end;
$$;

create or replace function earmark_private.raise_alert(
    context earmark_private.config, incident earmark_private.incidents
)
returns void language plpgsql as $$
begin
    perform earmark_private.queue_event(
        context, channel, 'alert.opened', earmark_private.alert_key(incident),
        earmark_private.alert_payload(incident), incident.alert_at
    )
    from unnest(earmark_private.subscribers_of('alert.opened')) as channel;
end;
$$;

create or replace function earmark_private.reword_alert(incident earmark_private.incidents)
returns void language plpgsql as $$
begin
    -- Keeps an alert that has not gone out true to its incident. One that is being claimed is not waited for.
    update earmark_private.messages as reworded
    set payload = earmark_private.alert_payload(incident)
    where reworded.message_id = any(array(
        select m.message_id
        from earmark_private.messages as m
        where m.key = earmark_private.alert_key(incident) and m.owner_kind = 'event' and m.kind = 'alert.opened'
            and m.attempt = 0
        for update skip locked
    ));
end;
$$;

create or replace function earmark_private.end_alert(
    context earmark_private.config, incident earmark_private.incidents
)
returns void language plpgsql as $$
declare
    key text := earmark_private.alert_key(incident);
    told text[] := earmark_private.subscribers_of('alert.resolved');
    closed_within_grace boolean := incident.resolved_at < incident.alert_at;
begin
    if closed_within_grace then
        -- A worker may have taken the alert at the last moment, and must then hear of the end too.
        told := array(
            select channel
            from unnest(earmark_private.subscribers_of('alert.opened')) as channel
            where case
                when not earmark_private.withdraw_event(context, channel, 'alert.opened', key) then channel = any(told)
            end
        );
    end if;
    perform earmark_private.queue_event(
        context, channel, 'alert.resolved', key, earmark_private.alert_payload(incident)
    )
    from unnest(told) as channel;
end;
$$;
