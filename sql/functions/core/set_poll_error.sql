create or replace function earmark.set_poll_error(venue text, error text default null)
returns void language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    venue := earmark_private.checked_own_venue(venue);
    perform earmark_private.lock_venue(venue);
    perform earmark_private.set_incident(
        earmark_private.context(), 'venue', venue, '', 'poll_failing',
        case when error is not null then format(
            'The worker of venue %s cannot get its reports, so fills may be missing. The error: %s',
            earmark_private.quoted(venue), earmark_private.plain_text(error)
        ) end
    );
end;
$$;

comment on function earmark.set_poll_error is
'For a venue''s worker: opens a poll_failing incident, because it cannot get the venue''s reports. With no error, '
'closes it.';
grant execute on function earmark.set_poll_error to earmark_venue;
