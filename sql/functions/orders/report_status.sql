create or replace function earmark_private.checked_report_status(
    context earmark_private.config, account_id text, order_id text, filled_quantity numeric, as_of timestamptz
)
returns earmark_private.request language sql stable as $$
    select earmark_private.report_request(
        'status', account_id, order_id,
        -- Corrections can bring a total back to an earlier figure, so each time is a fact of its own.
        trim_scale(filled_quantity) || ' at ' || earmark_private.iso(as_of),
        earmark_private.checked_past('as_of', as_of, context.clock),
        quantity => earmark_private.checked_non_negative('filled_quantity', filled_quantity)
    );
$$;

create or replace function earmark.report_status(
    account_id text, order_id text, filled_quantity numeric, as_of timestamptz
)
returns text language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    context earmark_private.config := earmark_private.context();
begin
    return earmark_private.carry_out(context, earmark_private.checked_report_status(
        context, account_id, order_id, filled_quantity, as_of
    ));
end;
$$;

comment on function earmark.report_status is
'The venue''s running total at a time. It books nothing, and opens missing_fills if the fills do not '
'follow. Returns applied, duplicate or held.';
grant execute on function earmark.report_status to earmark_venue;
