-- Shorthand for the tests of stops, amounts and linked orders, at the channel 'broker'.
create schema linked_test;

create function linked_test.stop(
    id text, stop_price numeric, quantity numeric default null, side text default 'sell', oco_with text default null
) returns text language sql as $$
    select state from earmark.place_order(
        test.me(), id, 'XYZ', side, quantity, stop_price => stop_price, oco_with => oco_with
    );
$$;

create function linked_test.child(id text, quantity numeric, limit_price numeric default 12, parent text default 'a')
returns text language sql as $$
    select state
    from earmark.place_order(test.me(), id, 'XYZ', 'sell', quantity, limit_price, parent_order_id => parent);
$$;

-- A price at a second, and the sweeps that follow it.
create function linked_test.price(price numeric, at numeric) returns void language sql as $$
    select earmark.set_price('XYZ', price, test.past(at));
    select paper_test.drain();
$$;

create function linked_test.story(id text) returns text[] language sql as $$
    select array_agg(t.summary order by t.version) from earmark.timeline as t
    where t.account_id = test.me() and t.order_id = id;
$$;
