create or replace function earmark.clear_deferred_reports(venue text, report_ids text[])
returns void language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
    venue := earmark_private.checked_own_venue(venue);
    if report_ids is null then
        perform earmark_private.invalid('report_ids', 'given', null, 'earmark.deferred_reports lists them.');
    end if;
    perform earmark_private.lock_venue(venue);
    delete from earmark_private.deferred_reports as r
    where r.venue = venue collate "C" and r.report_id = any(report_ids collate "C");
    perform earmark_private.review_deferred_reports(earmark_private.context(), venue);
end;
$$;

comment on function earmark.clear_deferred_reports is
'For a venue''s worker: forgets deferred reports that it has now stored. An id that is not there is passed over.';
grant execute on function earmark.clear_deferred_reports to earmark_venue;
