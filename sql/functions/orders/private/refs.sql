-- A ref is what the venue gets as its client order id: 16 characters, of the server's own time in 64ths of a
-- millisecond and 48 random bits. A sequence would repeat in a restored copy. The digits are put in sorting
-- order, so that the index grows at its end and stays full.
create or replace function earmark_private.new_ref()
returns text language sql volatile as $$
    select translate(
        encode(
            substring(int8send((date_part('epoch', clock_timestamp()) * 64000)::bigint) from 3)
            || substring(uuid_send(gen_random_uuid()) from 11),
            'base64'
        ),
        'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/',
        '-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz'
    );
$$;

-- The cause of an order's first step, which gives the order its ref.
create or replace function earmark_private.first_cause(event text, o earmark_private.orders)
returns earmark_private.cause language sql volatile as $$
    select (
        event, null, o.ordered_quantity, o.limit_price, o.end_reason, earmark_private.new_ref()
    )::earmark_private.cause;
$$;

-- A cancel's ref is its order's and four characters more, and so needs no row.
create or replace function earmark_private.cancel_ref(order_ref text, request integer)
returns text language sql immutable
return order_ref || translate(encode(substring(int4send(request) from 2), 'base64'), '+/', '-_');

grant execute on function earmark_private.cancel_ref to earmark_reader;
