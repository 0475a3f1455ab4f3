create or replace function earmark.defer_reports(venue text, reports jsonb)
returns void language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
    context earmark_private.config := earmark_private.context();
    has_only_text constant jsonpath := 'strict $[*] ? (
        @.report_id.type() == "string" && (@.error.type() == "string" || @.error == null)
        && @.payload.type() == "object"
        && !exists(@.payload.* ? (@.type() != "string" && @.type() != "null"))
    )'::jsonpath;
begin
    venue := earmark_private.checked_own_venue(venue);
    if jsonb_typeof(reports) is distinct from 'array'
        or jsonb_array_length(jsonb_path_query_array(reports, has_only_text)) < jsonb_array_length(reports)
    then
        perform earmark_private.invalid(
            'reports', 'an array of objects, each with a report_id, an error and a payload of strings',
            case when reports is not null then 'other JSON' end,
            'Write [{"report_id": "r1", "error": "why it waits", "payload": {"quantity": "5"}}].'
        );
    elsif jsonb_array_length(reports) > 10000 then
        raise exception 'reports must hold at most 10000 reports, got %', jsonb_array_length(reports)
            using errcode = 'MK006', hint = 'Send them in several calls.';
    end if;

    perform earmark_private.lock_venue(venue);
    for ordinal in 0..jsonb_array_length(reports) - 1 loop
        insert into earmark_private.deferred_reports as r (deferred_at, venue, report_id, payload, error)
        values (
            context.clock, venue, earmark_private.checked_id('report_id', reports -> ordinal ->> 'report_id'),
            reports -> ordinal -> 'payload', earmark_private.plain_text(reports -> ordinal ->> 'error')
        )
        on conflict on constraint deferred_reports_pkey do update set error = coalesce(excluded.error, r.error)
        where r.payload = excluded.payload;
        if not found then
            perform earmark_private.id_conflict('report_id', reports -> ordinal ->> 'report_id', 'another payload');
        end if;
    end loop;
    perform earmark_private.review_deferred_reports(context, venue);
end;
$$;

comment on function earmark.defer_reports is
'For a venue''s worker: keeps reports that it cannot store yet, so that they outlive it. Each is {"report_id", '
'"payload", "error"}, and a repeat updates the error. A deferred_reports incident is open while the venue has '
'any whose error is not null.';
grant execute on function earmark.defer_reports to earmark_venue;
