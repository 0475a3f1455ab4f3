create or replace function earmark_private.checked_sessions(calendar text, sessions jsonb)
returns earmark_private.sessions[] language plpgsql stable as $$
declare
    element jsonb;
    session earmark_private.sessions;
    checked earmark_private.sessions[] := array[]::earmark_private.sessions[];
begin
    session.calendar := earmark_private.checked_id('calendar', calendar);
    for element in
        select jsonb_array_elements(earmark_private.checked_rows('sessions', sessions, '{day,opens_at,closes_at}'))
    loop
        if element ->> 'day' !~ '^[1-9]\d{3}-\d\d-\d\d$' then
            perform earmark_private.invalid(
                'day', 'a date', earmark_private.quoted(element ->> 'day'), 'Such as 2026-03-02.'
            );
        end if;
        session.day := (element ->> 'day')::date;
        session.opens_at := earmark_private.time_with_offset('opens_at', element ->> 'opens_at');
        session.closes_at := earmark_private.time_with_offset('closes_at', element ->> 'closes_at');
        if session.opens_at >= session.closes_at
            or abs(session.day - (session.opens_at at time zone 'UTC')::date) > 7
            or abs(session.day - (session.closes_at at time zone 'UTC')::date) > 7
        then
            perform earmark_private.invalid(
                'a session', 'one that opens before it closes, both within a week of its day',
                earmark_private.plain_text(element::text), 'Check its dates and offsets.'
            );
        end if;
        checked := checked || session;
    end loop;
    return checked;
exception when data_exception then
    raise exception 'sessions must have dates and times that exist: %', earmark_private.plain_text(sqlerrm, 200)
        using errcode = 'MK001', hint = 'A day is like 2026-03-02, and a time like 2026-03-02T16:00:00-05:00.';
end;
$$;

create or replace function earmark_private.check_sessions_in_order(sessions earmark_private.sessions[])
returns void language sql stable as $$
    select earmark_private.invalid(
        'sessions', 'one a day, each opening no earlier than the one before it closes',
        format('one on %s that runs into one on %s', s.day_before, s.day),
        'This counts the calendar''s stored sessions before and after the days given.'
    )
    from (
        select u.day, u.opens_at, lag(u.day) over days as day_before, lag(u.closes_at) over days as close_before
        from unnest(sessions) as u
        window days as (order by u.day)
    ) as s
    where s.day = s.day_before or s.opens_at < s.close_before;
$$;

create or replace function earmark.set_sessions(calendar text, sessions jsonb)
returns integer language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
    given earmark_private.sessions[] := earmark_private.checked_sessions(calendar, sessions);
    days daterange := (select daterange(min(g.day), max(g.day), '[]') from unnest(given) as g);
    stored earmark_private.sessions[];
    changed_days date[];
begin
    if cardinality(given) = 0 then
        perform earmark_private.invalid(
            'sessions', 'at least one', 'none', 'To remove a session, give those before and after it.'
        );
    end if;

    perform pg_advisory_xact_lock(hashtext('earmark calendar'), hashtext(calendar));
    stored := array(select s from earmark_private.sessions as s where s.calendar = calendar collate "C");
    perform earmark_private.check_sessions_in_order(
        given || array(select s from unnest(stored) as s where not days @> s.day)
    );
    changed_days := array(
        select coalesce(g.day, s.day)
        from unnest(given) as g
        full join unnest(stored) as s on g.day = s.day
        where days @> coalesce(g.day, s.day) and (g.opens_at, g.closes_at) is distinct from (s.opens_at, s.closes_at)
    );

    if cardinality(changed_days) > 0 then
        delete from earmark_private.sessions as s where s.calendar = calendar collate "C" and days @> s.day;
        insert into earmark_private.sessions select * from unnest(given);
        perform earmark_paper.note_change(symbol => null);  -- any price may be in a session now
        perform earmark_private.watch_for_races(calendars => array[calendar], symbols => '{}');
        perform earmark_private.note_changed_calendar(
            array(select i.symbol from earmark_private.instruments as i where i.calendar = calendar collate "C")
        );
    end if;
    return cardinality(changed_days);
end;
$$;

comment on function earmark.set_sessions is
'Replaces a calendar between the first and the last day given, so a day that is left out is a holiday. sessions is '
'an array of at most 10,000 objects with day, opens_at and closes_at, whose times have an offset. Returns how many '
'days changed. The deadlines of live orders follow.';
grant execute on function earmark.set_sessions to earmark_feed;
