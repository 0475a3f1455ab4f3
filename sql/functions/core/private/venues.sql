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
