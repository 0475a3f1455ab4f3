-- Puts off a claimed message's next delivery: by the lease, or after an error by the backoff.
create or replace function earmark_private.postpone(message_id uuid, lease interval, error text)
returns boolean language plpgsql as $$
#variable_conflict use_variable
declare
    context earmark_private.config := earmark_private.context();
    message earmark_private.messages;
begin
    if error is null then
        lease := earmark_private.checked_duration('lease', lease);
    end if;
    select * into message from earmark_private.messages as m where m.message_id = message_id;
    perform earmark_private.check_channel_role(context, message.channel);
    perform earmark_private.lock_owner(message.owner_kind, message.key, true);

    -- A claimed message with no deliver_at is not sent again, so its lease, once over, cannot be renewed.
    update earmark_private.messages as m
    set
        leased_until = case
            when error is null then greatest(m.leased_until, context.clock + lease)
            else context.clock
        end,
        deliver_at = case
            when m.deliver_at is null then null
            when error is null then greatest(m.deliver_at, context.clock + lease)
            else context.clock + earmark_private.backoff_by(m.retry, m.attempt, m.key || m.subject)
        end,
        last_error = coalesce(earmark_private.plain_text(error), m.last_error),
        -- An event that keeps failing holds up its key, so it is overdue at once.
        answer_due_at = case
            when error is not null and m.attempt >= context.failures_before_incident
                and earmark_private.is_watched_event(m.owner_kind, m.kind)
                then context.clock
            when error is not null and m.attempt >= (m.retry).deliveries and not m.overdue then context.clock
            else m.answer_due_at
        end
    where m.message_id = message_id and m.attempt > 0 and (error is null and m.expires_at <= context.clock) is not true
        and (error is not null or m.deliver_at is not null or m.leased_until > context.clock) is true
    returning * into message;
    if not found then
        return false;
    elsif message.deliver_at is null then
        -- An amendment that a cancel has overtaken. The cancel waits for as long as this lease lasts.
        update earmark_private.messages as m
        set deliver_at = message.leased_until, answer_due_at = message.leased_until + context.unanswered_incident_after
        where m.key = message.key and m.subject = message.subject and m.channel = message.channel
            and (m.claimed_at is null and m.deliver_at > context.clock) is true;
    elsif error is not null and (message.owner_kind = 'event' or message.attempt >= (message.retry).deliveries) then
        perform earmark_private.flag_unanswered(context, message_id);
    elsif error is not null then
        perform earmark_private.note_silence(context, message.owner_kind, message.key);
    end if;
    return true;
end;
$$;
