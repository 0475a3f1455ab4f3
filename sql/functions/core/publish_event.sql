create or replace function earmark_private.is_own_topic(topic text)
returns boolean language sql immutable as $$
    select topic ^@ any('{order.,saga.,incident.,alert.}');
$$;

create or replace function earmark.publish_event(topic text, key text, event_id text, payload jsonb default '{}')
returns text language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
    context earmark_private.config := earmark_private.context();
    channels text[];
    digest bigint;
begin
    perform earmark_private.checked_id('topic', topic), earmark_private.checked_id('key', key),
        earmark_private.checked_id('event_id', event_id);
    payload := earmark_private.checked_payload('payload', coalesce(payload, '{}'));
    if earmark_private.is_own_topic(topic) then
        perform earmark_private.invalid(
            'topic', 'outside order., saga., incident. and alert., which are Earmark''s own',
            earmark_private.quoted(topic), 'Give it a prefix of your own, such as "shop.".'
        );
    end if;
    channels := case when context.subscribed then earmark_private.subscribers_of(topic) else '{}' end;
    if cardinality(channels) = 0 then
        return 'applied';
    end if;

    -- Equal jsonb values hash alike, where their texts may differ (1.0 and 1).
    digest := jsonb_hash_extended(payload, 0);
    insert into earmark_private.published_events (published_at, key, topic, event_id, digest)
    values (context.clock, key, topic, event_id, digest)
    on conflict do nothing;
    if found then
        perform earmark_private.queue_event(context, c, topic, key, payload) from unnest(channels) as c;
        return 'applied';
    end if;
    perform earmark_private.id_conflict('event_id', event_id, 'an event of this topic and key with another payload')
    from earmark_private.published_events as p
    where p.key = key collate "C" and p.topic = topic collate "C" and p.event_id = event_id collate "C"
        and p.digest <> digest;
    return 'duplicate';
end;
$$;

comment on function earmark.publish_event is
'Writes an event for each subscriber of its topic, in the caller''s transaction. Returns applied, or duplicate '
'for an event_id that this topic and key have had within event_id_retention. With no subscriber, nothing is stored.';
grant execute on function earmark.publish_event to earmark_client, earmark_worker;
