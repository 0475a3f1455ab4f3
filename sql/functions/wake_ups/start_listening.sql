create or replace function earmark.start_listening(channel text, backend_pid integer)
returns text language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
    clock timestamptz;
begin
    perform earmark_private.load_channel('channel', channel);
    -- A pooler gives its client a pid of its own making, and would hand the lock on to a stranger. And a transaction
    -- that has notified cannot be prepared.
    if backend_pid is distinct from pg_backend_pid() or current_setting('max_prepared_transactions') <> '0' then
        return 'unavailable';
    end if;
    if not pg_try_advisory_lock(hashtext('earmark wake-up'), hashtext(channel)) then
        return 'busy';
    end if;

    -- Read under the lock, so every writer that did not notify has committed. A due message that the worker could
    -- not claim (the channel is paused, say) keeps it from listening, or every further message would notify.
    clock := (earmark_private.context()).clock;
    perform from earmark_private.messages as m
    where m.channel = channel collate "C" and m.deliver_at <= clock
    order by m.deliver_at
    limit 1;
    if found then
        perform pg_advisory_unlock(hashtext('earmark wake-up'), hashtext(channel));
        return 'busy';
    end if;

    execute format('listen %I', earmark_private.wake_up_name(channel));
    -- A frozen worker would have every writer notify, and keep the server from emptying its queue of notifications.
    perform set_config('idle_session_timeout', '10s', false);
    return 'listening';
end;
$$;

comment on function earmark.start_listening is
'Asks for a notification when a message is next written to the channel. Call it outside a transaction, with the pid '
'that the client was given when it connected. After "listening", wait for the notification and call stop_listening '
'within 10 seconds, or the server ends the session. After "busy", poll, and ask again later: a message is due or '
'being written, or another worker listens. "unavailable" is for good: the connection goes through a pooler, or the '
'server allows prepared transactions.';
grant execute on function earmark.start_listening to earmark_venue, earmark_worker;
