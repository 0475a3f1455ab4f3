create or replace function earmark.report_unreadable(venue text, report_id text, payload jsonb, error text)
returns text language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
    context earmark_private.config := earmark_private.context();
    digest bytea;
begin
    venue := earmark_private.checked_own_venue(venue);
    report_id := earmark_private.checked_id('report_id', report_id);
    payload := earmark_private.checked_payload('payload', payload);
    -- The error is the worker's wording, and no part of what makes a report a repeat.
    error := earmark_private.plain_text(coalesce(error, 'no reason given'), 10000);
    digest := sha256(convert_to(payload::text, 'UTF8'));

    -- The report has no account to lock. Its own key makes a repeat wait for the first.
    insert into earmark_private.unreadable_reports (received_at, venue, report_id, digest, payload, error)
    values (context.clock, venue, report_id, digest, payload, error)
    on conflict do nothing;
    if not found then
        return 'duplicate';
    end if;

    -- An incident for each report, so that an operator dismisses only what they have seen.
    perform earmark_private.set_incident(
        context, owner_kind => 'venue', owner_id => venue, subject => report_id, kind => 'unreadable_report',
        about => encode(digest, 'hex'),
        detail => format(
            'Report %s of venue %s is not booked, and earmark.unreadable_reports has it. The error: %s',
            earmark_private.quoted(report_id), earmark_private.quoted(venue), left(error, 1000)
        )
    );
    update earmark_private.unreadable_reports as r
    set incident_id = (
        select i.incident_id
        from earmark_private.incidents as i
        where i.owner_id = r.venue and i.subject = r.report_id and i.kind = 'unreadable_report'
            and i.about = encode(digest, 'hex') and i.owner_kind = 'venue' and i.resolved_at is null
    )
    where r.venue = venue collate "C" and r.report_id = report_id collate "C" and r.digest = digest;
    return 'held';
end;
$$;

comment on function earmark.report_unreadable is
'Keeps a report that could not be read, placed or stored because of its content, and opens an unreadable_report '
'incident until an operator dismisses it. Returns held, or duplicate if this id came with this payload before.';
grant execute on function earmark.report_unreadable to earmark_venue;
