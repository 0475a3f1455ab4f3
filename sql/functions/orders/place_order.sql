create or replace function earmark_private.checked_place_order(
    context earmark_private.config, account_id text, order_id text, symbol text, side text, quantity numeric,
    limit_price numeric, time_in_force text, expires_at timestamptz, venue_options jsonb, stop_price numeric,
    amount numeric, parent_order_id text, oco_with text
)
returns earmark_private.request language plpgsql stable as $$
declare
    ord earmark_private.orders := earmark_private.new_order(
        account_id, order_id, symbol, side, quantity, limit_price,
        needs_quantity => num_nonnulls(amount, parent_order_id, oco_with) = 0
    );
begin
    if num_nonnulls(stop_price, amount, parent_order_id, oco_with) > 0 then
        ord := earmark_private.with_conditions(ord, stop_price, amount, parent_order_id, oco_with);
    end if;
    if time_in_force is distinct from ord.time_in_force then
        ord.time_in_force := earmark_private.checked_keyword('time_in_force', time_in_force, '{gtc,day,ioc,fok}');
    end if;
    if expires_at is not null then
        ord.expires_at := earmark_private.optional_time('expires_at', expires_at);
        ord.cancel_due_at := expires_at;
    end if;
    if jsonb_typeof(venue_options) <> 'null' then
        ord.venue_options := earmark_private.checked_payload('venue_options', venue_options);
        if jsonb_typeof(venue_options) <> 'object' then
            perform earmark_private.invalid(
                'venue_options', 'a JSON object', earmark_private.plain_text(venue_options::text), 'Or leave it out.'
            );
        end if;
    end if;
    return earmark_private.new_request('place_order', account_id, order_id, terms => ord);
end;
$$;

create or replace function earmark_private.decide_placing(
    context earmark_private.config, ord earmark_private.orders, earlier earmark_private.orders,
    account earmark_private.accounts, holding earmark_private.positions
)
returns earmark_private.decision language plpgsql as $$
declare
    objection earmark_private.objection;
begin
    if earlier.order_id is not null then
        perform earmark_private.check_same_order(earlier, ord);
        return null;
    end if;
    if earmark_private.has_more_rules(context, ord) then
        ord := earmark_private.budgeted(context, earmark_private.arranged(context, ord, account));
        objection := earmark_private.objection_to_order(context, ord, account, holding);
        ord.end_reason := objection.kind;
    else
        ord := earmark_private.budgeted(context, ord);
    end if;
    if ord.end_reason is null and ord.budget > earmark_private.room_for(ord, account, holding) then
        objection := earmark_private.objection_to_budget(context, ord, earmark_private.room_for(ord, account, holding));
        ord.end_reason := objection.kind;
    end if;
    if ord.end_reason is null then
        return earmark_private.decide_first_step('placed', ord);
    end if;
    ord.rejected := true;
    ord.budget := null;
    return earmark_private.decide_first_step('refused', ord, objection.detail);
end;
$$;

create or replace function earmark.place_order(
    account_id text, order_id text, symbol text, side text, quantity numeric default null,
    limit_price numeric default null, time_in_force text default 'gtc', expires_at timestamptz default null,
    venue_options jsonb default null, stop_price numeric default null, amount numeric default null,
    parent_order_id text default null, oco_with text default null
)
returns setof earmark.orders rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    context earmark_private.config := earmark_private.context();
    outcome text;
begin
    outcome := earmark_private.carry_out(context, earmark_private.checked_place_order(
        context, account_id, order_id, symbol, side, quantity, limit_price, time_in_force, expires_at, venue_options,
        stop_price, amount, parent_order_id, oco_with
    ));
    return query
    select * from earmark.orders as o
    where o.account_id = place_order.account_id collate "C" and o.order_id = place_order.order_id collate "C";
end;
$$;

comment on function earmark.place_order is
'Stores an order, reserves its cash or shares, and puts a submit in the outbox. With no limit_price it is a '
'market order. amount buys for so much cash. stop_price holds it back until a price reaches that, and '
'parent_order_id until that buy has ended. oco_with gives a stop the shares of a limit sale. One that cannot be '
'placed is stored as rejected, with a reason such as insufficient_funds, and its timeline has the figures. '
'A repeat returns the present row.';
grant execute on function earmark.place_order to earmark_client;
