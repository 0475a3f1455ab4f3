create or replace function earmark.stop_listening(channel text)
returns boolean language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
    -- The channel need not exist: it may have been dropped during the wait.
    channel := earmark_private.checked_id('channel', channel);
    if not pg_advisory_unlock(hashtext('earmark wake-up'), hashtext(channel)) then
        return false;
    end if;
    execute format('unlisten %I', earmark_private.wake_up_name(channel));
    reset idle_session_timeout;
    return true;
end;
$$;

comment on function earmark.stop_listening is
'Ends what start_listening began, so that writers no longer notify. False if this session was not listening.';
grant execute on function earmark.stop_listening to earmark_venue, earmark_worker;
