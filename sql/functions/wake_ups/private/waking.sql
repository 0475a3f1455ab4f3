-- A worker that has found nothing to do for a while listens, and holds its channel's advisory lock while it waits.
-- Whoever writes a message tries to share that lock, and notifies only if it cannot. So:
--
-- - While a channel is busy nobody listens, and no writer takes the lock that NOTIFY holds through a commit.
-- - A writer that did not notify keeps its share until it commits, so no worker falls asleep over its message.
-- - A worker's lock ends with its session, and nobody ever waits for it.
--
-- A wake-up only saves time. Workers still poll, and that finds whatever falls due without being written anew.

create or replace function earmark_private.wake_up_name(channel text)
returns text language sql immutable as $$
    -- A channel's name may be too long for LISTEN.
    select 'earmark wake-up ' || hashtext(channel)::text;
$$;

create or replace function earmark_private.notify_listener(channel text)
returns text language plpgsql as $$
begin
    perform pg_notify(earmark_private.wake_up_name(channel), '');
    return channel;
end;
$$;

create or replace function earmark_private.waking(channel text)
returns text language sql as $$
    -- Wakes the channel's idle worker at the commit. It returns the channel, so that it can stand in the insert of a
    -- message, where the planner inlines it and it costs no statement of its own.
    select case
        when pg_try_advisory_xact_lock_shared(hashtext('earmark wake-up'), hashtext(channel)) then channel
        else earmark_private.notify_listener(channel)
    end;
$$;
