create or replace function earmark_private.checked_report_accepted(
    context earmark_private.config, account_id text, order_id text, venue_order_id text
)
returns earmark_private.request language sql stable as $$
    select earmark_private.report_request(
        'accepted', account_id, order_id,
        venue_order_id => earmark_private.optional_id('venue_order_id', venue_order_id)
    );
$$;

create or replace function earmark.report_accepted(
    account_id text, order_id text, venue_order_id text default null
)
returns text language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    context earmark_private.config := earmark_private.context();
begin
    return earmark_private.carry_out(context, earmark_private.checked_report_accepted(
        context, account_id, order_id, venue_order_id
    ));
end;
$$;

comment on function earmark.report_accepted is
'The venue has the order. A venue''s "duplicate id" means this too. Returns applied, duplicate or held.';
grant execute on function earmark.report_accepted to earmark_venue;
