-- A ref is what the venue gets as its client order id: 16 characters, of the server's own time (which
-- keeps its index compact) and 62 random bits. A sequence would repeat in a restored copy.
create or replace function earmark_private.new_ref()
returns text language sql volatile as $$
    select translate(
        encode(
            substring(int8send(date_part('epoch', clock_timestamp())::bigint) from 5)
            || substring(uuid_send(gen_random_uuid()) from 9),
            'base64'
        ),
        '+/', '-_'
    );
$$;

-- A cancel's ref is its order's and four characters more, and so needs no row.
create or replace function earmark_private.cancel_ref(order_ref text, request integer)
returns text language sql immutable
return order_ref || translate(encode(substring(int4send(request) from 2), 'base64'), '+/', '-_');

grant execute on function earmark_private.cancel_ref to earmark_reader;
