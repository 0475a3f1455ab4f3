create or replace function earmark_private.checked_venue(venue text)
returns text language plpgsql stable as $$
begin
    if (earmark_private.load_channel('venue', venue)).kind <> 'venue' then
        perform earmark_private.invalid(
            'venue', 'a channel of kind venue', earmark_private.quoted(venue), 'earmark.channels lists the channels.'
        );
    end if;
    return venue;
end;
$$;

create or replace function earmark_private.checked_own_venue(venue text)
returns text language sql stable as $$
    -- For a call that speaks in the venue's name.
    select earmark_private.check_channel_role(earmark_private.context(), venue);
    select earmark_private.checked_venue(venue);
$$;

create or replace function earmark_private.lock_venue(venue text)
returns void language sql as $$
    -- Guards a venue's own incidents, which have no account to lock. The channel's row would make multixacts.
    select pg_advisory_xact_lock(hashtext('earmark venue'), hashtext(venue));
$$;

create or replace function earmark_private.review_deferred_reports(context earmark_private.config, venue text)
returns void language plpgsql as $$
#variable_conflict use_variable
declare
    detail text;
begin
    -- One incident for the venue, with a count: one cause defers many reports.
    select format(
        '%s report(s) of venue %s are not booked yet. Its worker keeps trying, and earmark.deferred_reports has '
        'them. The oldest waits because: %s',
        count(*) over (), earmark_private.quoted(venue), r.error
    )
    into detail
    from earmark_private.deferred_reports as r
    where r.venue = venue collate "C" and r.error is not null
    order by r.ordinal
    limit 1;
    perform earmark_private.set_incident(context, 'venue', venue, '', 'deferred_reports', detail);
end;
$$;
