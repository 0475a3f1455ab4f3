create or replace function earmark.drop_channel(channel text)
returns void language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
    dropped earmark_private.channels;
    obstacle text;
begin
    perform earmark_private.lock_channels(exclusive => true);
    dropped := earmark_private.load_channel('channel', channel);
    obstacle := case
        when dropped.channel = 'paper' then 'it is built in'
        when exists (select from earmark_private.accounts as a where a.venue = dropped.channel)
            then 'accounts trade there'
        when dropped.kind <> 'subscriber'
            and exists (select from earmark_private.messages as m where m.channel = dropped.channel)
            then 'it has unanswered messages'
        when dropped.kind in ('participant', 'orders')
            then 'saga ' || earmark_private.saga_using(dropped.channel) || ' has a step there'
    end;
    if obstacle is not null then
        raise exception 'channel % cannot be dropped: %', earmark_private.quoted(channel), obstacle
            using errcode = 'MK007', hint = 'earmark.pause_channel stops its deliveries.';
    end if;

    delete from earmark_private.channels as c where c.channel = dropped.channel;
    delete from earmark_private.rankings as r where r.venue = dropped.channel;
    perform earmark_private.note_channels();
    -- Claimed events first: an acknowledgement locks its own event, and then the next.
    perform earmark_private.remove_message(earmark_private.context(), m.key, m.channel, m.subject, m.kind)
    from earmark_private.messages as m
    where m.channel = dropped.channel and m.attempt > 0;
    delete from earmark_private.messages as m where m.channel = dropped.channel;
    -- Its alerts are gone, so a channel that is made in its place must be paged anew.
    update earmark_private.alert_groups as g
    set subscribers = array_remove(g.subscribers, dropped.channel collate "default")
    where dropped.channel = any(g.subscribers);
    perform earmark_private.record_action('drop_channel', channel);
end;
$$;

comment on function earmark.drop_channel is
'Removes a channel, and a subscriber''s undelivered events with it. MK007 for a channel that is in use.';
grant execute on function earmark.drop_channel to earmark_operator;
