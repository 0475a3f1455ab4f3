-- Which role may handle a message depends on its channel, and a SECURITY DEFINER function cannot see who
-- called it. So the public functions run as their caller and choose one of two entry points, and the server
-- checks the caller's right to that one. Each serves only its own kind of channel.

create or replace function earmark_private.is_venue_channel(channel text)
returns boolean language plpgsql stable security definer
set search_path = pg_catalog, pg_temp set plan_cache_mode = force_generic_plan as $$
begin
    return (earmark_private.load_channel('channel', channel)).kind = 'venue';
end;
$$;

create or replace function earmark_private.is_venue_message(message_id uuid)
returns boolean language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
    -- Null if the message has left the outbox.
    if message_id is null then
        perform earmark_private.invalid('message_id', 'a uuid', null, 'Pass the one from claim_messages.');
    end if;
    return (
        select earmark_private.is_venue_channel(m.channel)
        from earmark_private.messages as m
        where m.message_id = message_id
    );
end;
$$;

create or replace function earmark_private.claim_as_venue(channel text, max_count integer, lease interval, key text)
returns setof earmark.message language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    if earmark_private.is_venue_channel(channel) then
        lease := earmark_private.checked_duration('lease', lease);
        return query select * from earmark_private.claim(channel, max_count, lease, key);
    end if;
end;
$$;

create or replace function earmark_private.claim_as_worker(channel text, max_count integer, lease interval, key text)
returns setof earmark.message language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    if not earmark_private.is_venue_channel(channel) then
        lease := earmark_private.checked_duration('lease', lease);
        return query select * from earmark_private.claim(channel, max_count, lease, key);
    end if;
end;
$$;

create or replace function earmark_private.postpone_as_venue(message_id uuid, lease interval, error text)
returns boolean language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    if earmark_private.is_venue_message(message_id) then
        return earmark_private.postpone(message_id, lease, error);
    end if;
    return false;
end;
$$;

create or replace function earmark_private.postpone_as_worker(message_id uuid, lease interval, error text)
returns boolean language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    if not earmark_private.is_venue_message(message_id) then
        return earmark_private.postpone(message_id, lease, error);
    end if;
    return false;
end;
$$;

create or replace function earmark_private.postpone_as_caller(message_id uuid, lease interval, error text)
returns boolean language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
    of_venue boolean := earmark_private.is_venue_message(message_id);
begin
    -- As queries: in a plain expression, the right to a function is checked only once a transaction.
    if of_venue then
        return (select d from earmark_private.postpone_as_venue(message_id, lease, error) as d);
    elsif not of_venue then
        return (select d from earmark_private.postpone_as_worker(message_id, lease, error) as d);
    end if;
    return false;
end;
$$;

grant execute on function
earmark_private.is_venue_channel, earmark_private.is_venue_message, earmark_private.postpone_as_caller
to earmark_venue, earmark_worker;
grant execute on function earmark_private.claim_as_venue, earmark_private.postpone_as_venue to earmark_venue;
grant execute on function earmark_private.claim_as_worker, earmark_private.postpone_as_worker to earmark_worker;
