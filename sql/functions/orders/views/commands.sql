create or replace function earmark_private.special_terms(o earmark_private.orders, kind text)
returns jsonb language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
declare
    is_venues_stop boolean := o.stop_price is not null and o.triggered_at is null and o.waits_for is null;
begin
    -- A claim hands a message out under its `command`, if it has one. A worker that does not know that word refuses
    -- the message, where it would pass over a key that it does not know.
    return jsonb_strip_nulls(jsonb_build_object(
        'command', case
            when kind = 'submit' and o.amount is not null then 'submit_amount'
            when kind <> 'cancel' and is_venues_stop then kind || '_stop'
        end,
        'amount', o.amount,
        'stop_price', case
            when is_venues_stop then coalesce(case when kind = 'amend' then o.pending_stop end, o.stop_price)
        end,
        'asked_at', earmark_private.iso(
            case kind when 'amend' then o.amend_asked_at when 'cancel' then o.cancel_asked_at end
        )
    ));
end;
$$;

grant execute on function earmark_private.special_terms to earmark_reader;

-- What each kind of message would say of an order. It follows from the order, so the outbox does not store it.
create or replace view earmark_private.commands as
select
    o.account_id,
    o.order_id,
    k.kind,
    jsonb_build_object(
        'account_id', o.account_id, 'order_id', o.order_id, 'symbol', o.symbol, 'side', o.side,
        'quantity', o.ordered_quantity, 'limit_price', o.limit_price, 'price_cap', o.price_cap,
        'time_in_force', o.time_in_force, 'expires_at', earmark_private.iso(o.expires_at),
        'venue_options', o.venue_options, 'venue_order_id', o.venue_order_id, 'ref', s.ref,
        'previous_ref', case when k.kind <> 'submit' then coalesce(o.amended_ref, s.ref) end
    ) || case k.kind
        when 'cancel'
            then jsonb_build_object(
                'request', o.cancel_requests, 'ref', earmark_private.cancel_ref(s.ref, o.cancel_requests)
            )
        when 'amend'
            then jsonb_build_object(
                'amend_id', o.pending_amend_id,
                'quantity', coalesce(o.pending_quantity, o.ordered_quantity),
                'limit_price', coalesce(o.pending_limit, o.limit_price),
                'price_cap', case when o.side = 'buy' then earmark_private.pending_cap(o) end,
                'ref', (
                    select a.ref
                    from earmark_private.amendments as a
                    where a.account_id = o.account_id and a.order_id = o.order_id and a.amend_id = o.pending_amend_id
                )
            )
        else '{}'
    end || case
        when o.next_price or coalesce(o.stop_price, o.amount) is not null then earmark_private.special_terms(o, k.kind)
        else '{}'
    end as payload
from earmark_private.orders as o
inner join earmark_private.steps as s on o.account_id = s.account_id and o.order_id = s.order_id and s.version = 1
cross join (values ('submit'), ('amend'), ('cancel')) as k (kind);
