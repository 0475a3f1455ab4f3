create or replace function earmark_private.checked_report_cancel_rejected(
    context earmark_private.config, account_id text, order_id text, request integer, reason text
)
returns earmark_private.request language sql stable as $$
    select earmark_private.report_request(
        'cancel_rejected', account_id, order_id,
        earmark_private.checked_count('request', request)::text,
        reason => earmark_private.plain_text(reason)
    );
$$;

create or replace function earmark.report_cancel_rejected(
    account_id text, order_id text, request integer default 1, reason text default null
)
returns text language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    context earmark_private.config := earmark_private.context();
begin
    return earmark_private.carry_out(context, earmark_private.checked_report_cancel_rejected(
        context, account_id, order_id, request, reason
    ));
end;
$$;

comment on function earmark.report_cancel_rejected is
'The venue refused a cancel. request is from the cancel''s payload: 1 for the order''s first. Returns '
'applied, duplicate or held.';
grant execute on function earmark.report_cancel_rejected to earmark_venue;
