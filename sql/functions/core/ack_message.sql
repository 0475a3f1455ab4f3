create or replace function earmark.ack_message(message_id uuid)
returns boolean language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
    context earmark_private.config := earmark_private.context();
    message earmark_private.messages;
begin
    if message_id is null then
        perform earmark_private.invalid('message_id', 'a uuid', null, 'Pass the one from claim_messages.');
    end if;
    -- "is true" keeps the planner off the indexes of all events.
    select * into message
    from earmark_private.messages as m
    where m.message_id = message_id and (m.owner_kind = 'event') is true and m.attempt > 0
    for update;
    if found then
        perform earmark_private.check_channel_role(context, message.channel);
        perform earmark_private.remove_event(context, message);
        return true;
    end if;

    select * into message from earmark_private.messages as m where m.message_id = message_id;
    if found then
        raise exception 'message_id % is not a claimed event, so it cannot be acknowledged', message_id
            using errcode = 'MK007', hint = case message.owner_kind
                when 'event' then 'Claim it first: a key''s events are handled in order.'
                when 'saga' then 'earmark.reply answers a step.'
                else 'A report on the order answers a venue''s message.'
            end;
    end if;
    return false;
end;
$$;

comment on function earmark.ack_message is
'Answers a claimed event, and lets the next one of its key be claimed. False if it has been answered already.';
grant execute on function earmark.ack_message to earmark_worker;
