create or replace function earmark.redact_saga(name text, business_id text, note text)
returns setof earmark.sagas rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    saga earmark_private.sagas;
    events uuid[];
begin
    note := earmark_private.checked_note(note);
    saga := earmark_private.lock_saga(name, business_id);
    if saga.redacted_at is null then
        if saga.finished_at is null then
            raise exception 'business_id % cannot be redacted: its saga is not finished',
                earmark_private.quoted(business_id)
                using errcode = 'MK007', hint = 'Wait for its end, or call earmark.cancel_saga.';
        elsif earmark_private.has_open_incident(saga.saga_id) then
            raise exception 'business_id % cannot be redacted: its saga has an open incident',
                earmark_private.quoted(business_id)
                using errcode = 'MK007', hint = 'Resolve that first. earmark.incidents lists it.';
        end if;
        events := earmark_private.events_about(saga.saga_id);
        perform from earmark_private.messages as m where m.message_id = any(events) order by m.ordinal for update;
        -- An event that was answered during that wait may have left another.
        perform earmark_private.redact(
            earmark_private.context(), saga.saga_id, earmark_private.events_about(saga.saga_id)
        );
        perform earmark_private.record_action('redact_saga', saga.name || ' ' || saga.business_id, note);
    end if;
    return query select * from earmark.sagas as s where s.saga_id = saga.saga_id;
end;
$$;

comment on function earmark.redact_saga is
'Removes a finished saga''s input, results, context and error texts from every table of Earmark. Its business id, and '
'the ids and outcomes of its messages and signals, stay. MK007 while it is live or has an open incident.';
grant execute on function earmark.redact_saga to earmark_operator;
