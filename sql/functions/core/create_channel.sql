create or replace function earmark.create_channel(channel text, kind text, topics text[] default null)
returns setof earmark.channels rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
    existing earmark_private.channels;
begin
    perform earmark_private.checked_id('channel', channel);
    kind := earmark_private.checked_keyword('kind', kind, '{venue,participant,subscriber,orders}');
    if (kind = 'subscriber') <> coalesce(cardinality(topics) > 0, false) then
        perform earmark_private.invalid(
            'topics', 'given for a subscriber, and for no other kind', earmark_private.quoted(topics::text),
            'A subscriber names the topics that it wants.'
        );
    end if;
    if cardinality(topics) > 1000 then
        raise exception 'topics must be at most 1,000, got %', cardinality(topics)
            using errcode = 'MK006', hint = 'A topic that ends in * stands for all that begin so.';
    end if;
    topics := (
        select array_agg(distinct earmark_private.checked_id('topics', t) collate "C") from unnest(topics) as t
    );

    perform earmark_private.lock_channels(exclusive => true);
    select * into existing from earmark_private.channels as c where c.channel = channel collate "C";
    if not found then
        -- A publisher that overlapped the drop of an earlier channel of this name may have left events.
        delete from earmark_private.messages as m where m.owner_kind = 'event' and m.channel = channel collate "C";
        insert into earmark_private.channels (channel, kind, topics) values (channel, kind, topics);
        perform earmark_private.note_channels();
        perform earmark_private.record_action('create_channel', channel);
    elsif (existing.kind, existing.topics) is distinct from (kind, topics) then
        perform earmark_private.id_conflict(
            'channel', channel, concat_ws(' of ', 'a ' || existing.kind, existing.topics)
        );
    end if;
    return query select * from earmark.channels as c where c.channel = channel collate "C";
end;
$$;

comment on function earmark.create_channel is
'Makes a channel of kind venue, participant, subscriber or orders. A subscriber names its topics, and one that ends '
'in * stands for all that begin so. A saga''s step on a channel of kind orders is an order, which the sweep places.';
grant execute on function earmark.create_channel to earmark_operator;
