-- Reading instruments and their calendars.

create or replace function earmark_private.instrument_of(symbol text)
returns earmark_private.instruments language plpgsql stable as $$
#variable_conflict use_variable
declare
    instrument earmark_private.instruments;
begin
    -- Nulls if the symbol has none.
    select * into instrument from earmark_private.instruments as i where i.symbol = symbol collate "C";
    return instrument;
end;
$$;

create or replace function earmark_private.session_for(calendar text, at timestamptz)
returns earmark_private.sessions language plpgsql stable as $$
#variable_conflict use_variable
declare
    session earmark_private.sessions;
begin
    -- The session in progress, or else the next, or nulls. At its close a session is over.
    select * into session
    from earmark_private.sessions as s
    where s.calendar = calendar collate "C" and s.closes_at > at
    order by s.closes_at
    limit 1;
    return session;
end;
$$;

create or replace function earmark_private.first_time_in_session(calendar text, at timestamptz)
returns timestamptz language plpgsql stable as $$
#variable_conflict use_variable
begin
    -- `at` itself if it is in a session, whose close is included, or else the next opening. Null past the calendar's
    -- end. With no calendar the market is always open.
    if calendar is null then
        return at;
    end if;
    return (
        select greatest(at, s.opens_at) from earmark_private.sessions as s
        where s.calendar = calendar collate "C" and s.closes_at >= at
        order by s.closes_at
        limit 1
    );
end;
$$;

create or replace function earmark_private.is_in_session(calendar text, at timestamptz)
returns boolean language sql stable as $$
    select calendar is null or (earmark_private.first_time_in_session(calendar, at) = at) is true;
$$;

create or replace function earmark_private.after_time_in_session(calendar text, at timestamptz, span interval)
returns timestamptz language plpgsql stable as $$
declare
    session earmark_private.sessions;
    seconds_left numeric := extract(epoch from span);
begin
    -- When the market has been open for `span` since `at`, or the calendar's last close if that comes first. A span
    -- that runs out at the bell ends at the next opening, so that the close still falls within it.
    loop
        session := earmark_private.session_for(calendar, at);
        exit when session.day is null;
        at := greatest(at, session.opens_at);
        if seconds_left < extract(epoch from session.closes_at - at) then
            return at + make_interval(secs => seconds_left);
        end if;
        seconds_left := seconds_left - extract(epoch from session.closes_at - at);
        at := session.closes_at;
    end loop;
    return at;
end;
$$;

create or replace function earmark_private.fills_at(venue text)
returns text language plpgsql stable as $$
begin
    -- Null unless it is a paper venue.
    return (select c.fills_at from earmark_private.channels as c where c.channel = venue collate "C");
end;
$$;

create or replace function earmark_private.is_paper_venue(channel text)
returns boolean language sql stable as $$
    select earmark_private.fills_at(channel) is not null;
$$;
