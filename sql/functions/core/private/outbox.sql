-- Answering and flagging messages. The message's owner is locked throughout.

create or replace function earmark_private.remove_message(
    context earmark_private.config, key text, channel text, subject text, kind text
)
returns void language plpgsql as $$
#variable_conflict use_variable
declare
    overdue boolean;
    owner_kind text;
begin
    -- The message was answered, or is no longer wanted. write_sagas removes a saga's.
    delete from earmark_private.messages as m
    where m.key = key and m.subject = subject and m.kind = kind and m.channel = channel
    returning m.overdue, m.owner_kind into overdue, owner_kind;
    if overdue then
        perform earmark_private.set_incident(context, owner_kind, key, subject, 'unanswered', null, kind);
    end if;
end;
$$;

create or replace function earmark_private.deliver_again(
    context earmark_private.config, message_id uuid, answer_within interval
)
returns void language sql as $$
    -- An operator's `retry` of a message whose incident was just closed: at once, and with new time to answer.
    update earmark_private.messages as m
    set deliver_at = (context).clock, answer_due_at = (context).clock + answer_within, overdue = false
    where m.message_id = deliver_again.message_id;
$$;

create or replace function earmark_private.flag_unanswered(context earmark_private.config, message_id uuid)
returns boolean language plpgsql as $$
#variable_conflict use_variable
declare
    message earmark_private.messages;
begin
    -- False if the message was answered meanwhile.
    -- An event has no owner whose lock would keep others off its row, and the sweep waits for nobody.
    select * into message
    from earmark_private.messages as m
    where m.message_id = message_id and (m.answer_due_at <= context.clock) is true
    for update skip locked;
    if not found then
        return false;
    end if;
    update earmark_private.messages as m set overdue = true, answer_due_at = null where m.message_id = message_id;
    perform earmark_private.set_incident(
        context, message.owner_kind, message.key, message.subject, 'unanswered',
        format(
            'Channel %s has not answered the %s message %s, written at %s. %s',
            message.channel, message.kind, message.message_id, earmark_private.iso(message.created_at),
            case
                when message.attempt = 0 and message.owner_kind = 'account'
                    and not earmark_private.may_leave(message, paused => false, halt_is_coming => false)
                    then 'A halt holds it back: see earmark.halts.'
                when message.attempt = 0 then 'Nobody has claimed it: is the channel''s worker running?'
                else format('It was delivered %s time(s).', message.attempt)
                    || coalesce(' Last error: ' || message.last_error, '')
            end
        ) || case
            when message.owner_kind = 'event'
                then format(' Later events of key %s wait behind it.', earmark_private.quoted(message.key))
            else ''
        end,
        message.kind
    );
    perform earmark_private.note_silence(context, message.owner_kind, message.key);
    return true;
end;
$$;
