create or replace function earmark_private.checked_report_cancelled(
    context earmark_private.config, account_id text, order_id text, effective_at timestamptz, filled_quantity numeric,
    reason text
)
returns earmark_private.request language sql stable as $$
    select earmark_private.report_request(
        'cancelled', account_id, order_id,
        venue_time => earmark_private.checked_past('effective_at', effective_at, context.clock),
        quantity => case
            when filled_quantity is not null
                then earmark_private.checked_non_negative('filled_quantity', filled_quantity)
        end,
        reason => earmark_private.plain_text(reason)
    );
$$;

create or replace function earmark.report_cancelled(
    account_id text, order_id text, effective_at timestamptz, filled_quantity numeric default null,
    reason text default null
)
returns text language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    context earmark_private.config := earmark_private.context();
begin
    return earmark_private.carry_out(context, earmark_private.checked_report_cancelled(
        context, account_id, order_id, effective_at, filled_quantity, reason
    ));
end;
$$;

comment on function earmark.report_cancelled is
'The order has ended at the venue, asked for or not. Pass the venue''s total as filled_quantity where it '
'gives one: all else is then released at once, without the wait for late fills. Returns applied, '
'duplicate or held.';
grant execute on function earmark.report_cancelled to earmark_venue;
