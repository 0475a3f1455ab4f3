-- Null if there is no such order. Read as one value, which costs half of what its many columns would.
create or replace function earmark_private.load_order(account_id text, order_id text)
returns earmark_private.orders language plpgsql stable as $$
#variable_conflict use_variable
declare
    stored record;
begin
    select o as ord into stored
    from earmark_private.orders as o
    where o.account_id = account_id collate "C" and o.order_id = order_id collate "C";
    return stored.ord;
end;
$$;

create or replace function earmark_private.check_order(
    ord earmark_private.orders, order_id text, expected_version integer default null
)
returns void language plpgsql stable as $$
begin
    if ord.order_id is null then
        perform earmark_private.not_found(
            'order_id', order_id, 'Order ids are compared exactly, within their account: see earmark.orders.'
        );
    elsif expected_version <> ord.version then
        raise exception 'expected_version must be %, the version of order %, got %',
            ord.version, earmark_private.quoted(ord.order_id), expected_version
            using errcode = 'MK004', hint = 'The order has changed. Read it again, and decide again.';
    end if;
end;
$$;
