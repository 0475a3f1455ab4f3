create or replace function earmark_private.new_ref()
returns text language sql volatile as $$
    -- A ref is what the venue gets as its client order id: 16 characters, of the server's own time in 64ths of a
    -- millisecond and 48 random bits. A sequence would repeat in a restored copy. The time's digits are put in sorting
    -- order, so that the index grows at its end and stays full.
    select translate(
        encode(substring(int8send((date_part('epoch', clock_timestamp()) * 64000)::bigint) from 3), 'base64'),
        'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/',
        '-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz'
    ) || translate(encode(substring(uuid_send(gen_random_uuid()) from 11), 'base64'), '+/', '-_');
$$;

create or replace function earmark_private.decide_first_step(
    event text, o earmark_private.orders, explanation text default null
)
returns earmark_private.decision language plpgsql as $$
begin
    -- An order's first step gives it its ref, and its place among all orders.
    o.ordinal := nextval('earmark_private.order_ordinals');
    return earmark_private.new_decision(o, earmark_private.new_cause(
        event, quantity => o.ordered_quantity, price => o.limit_price, detail => o.end_reason,
        ref => earmark_private.new_ref(), stop_price => o.stop_price, explanation => explanation
    ));
end;
$$;

create or replace function earmark_private.cancel_ref(order_ref text, request integer)
returns text language sql immutable
return order_ref || translate(encode(substring(int4send(request) from 2), 'base64'), '+/', '-_');
comment on function earmark_private.cancel_ref is
'A cancel''s ref is its order''s and four characters more, and so needs no row.';

grant execute on function earmark_private.cancel_ref to earmark_reader;
