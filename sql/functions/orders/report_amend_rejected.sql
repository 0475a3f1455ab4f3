create or replace function earmark_private.checked_report_amend_rejected(
    context earmark_private.config, account_id text, order_id text, amend_id text, reason text
)
returns earmark_private.request language sql stable as $$
    select earmark_private.report_request(
        'amend_rejected', account_id, order_id,
        earmark_private.checked_id('amend_id', amend_id),
        reason => earmark_private.plain_text(reason)
    );
$$;

create or replace function earmark.report_amend_rejected(
    account_id text, order_id text, amend_id text, reason text default null
)
returns text language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    context earmark_private.config := earmark_private.context();
begin
    return earmark_private.carry_out(context, earmark_private.checked_report_amend_rejected(
        context, account_id, order_id, amend_id, reason
    ));
end;
$$;

comment on function earmark.report_amend_rejected is
'The venue refused an amendment, and the old terms stand. Returns applied, duplicate or held.';
grant execute on function earmark.report_amend_rejected to earmark_venue;
