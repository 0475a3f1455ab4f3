-- What halts and limits say of a new order, and of an amendment.

create or replace function earmark_private.limit_of(account_id text, name text)
returns numeric language plpgsql stable as $$
#variable_conflict use_variable
begin
    return (
        select l.value from earmark_private.limits as l
        where l.account_id = any(array['', account_id collate "C"]) and l.name = name collate "C"
        order by l.account_id desc
        limit 1
    );
end;
$$;

create or replace function earmark_private.limits_count_other_orders(account_id text)
returns boolean language sql stable as $$
    -- If so, a batch writes the account's earlier steps before it decides on its next order.
    select coalesce(
        earmark_private.limit_of(account_id, 'open_orders'), earmark_private.limit_of(account_id, 'position_value')
    ) is not null;
$$;

create or replace function earmark_private.price_for_limits(o earmark_private.orders)
returns numeric language plpgsql stable as $$
begin
    return coalesce(
        o.limit_price, o.price_cap, (select p.price from earmark.prices as p where p.symbol = o.symbol), o.stop_price
    );
end;
$$;

create or replace function earmark_private.position_value_with(o earmark_private.orders, price numeric)
returns numeric language plpgsql stable as $$
declare
    shares numeric;
    cash numeric;
begin
    -- What the account would hold of the symbol if all its buys filled. An order by amount counts as its cash.
    select
        sum(greatest(b.ordered_quantity, b.pending_quantity, b.filled_quantity) - b.filled_quantity)
        filter (where b.amount is null),
        sum(greatest(b.amount - b.spent, 0))
    into shares, cash
    from (
        select * from earmark_private.orders as other
        where other.live and other.account_id = o.account_id and other.symbol = o.symbol and other.side = 'buy'
            and other.order_id <> o.order_id
        union all
        select o.*
    ) as b;
    shares := coalesce(shares, 0) + coalesce((
        select p.quantity from earmark.positions as p where p.account_id = o.account_id and p.symbol = o.symbol
    ), 0);
    return cash + case when shares = 0 then 0 else shares * price end;
end;
$$;

create or replace function earmark_private.figure_for_limit(o earmark_private.orders, name text)
returns numeric language plpgsql stable as $$
declare
    reference numeric;
begin
    -- The figure that a limit is compared with. Null if it needs a price, and the symbol has never had one.
    case name
    when 'order_value' then
        return coalesce(o.amount, o.ordered_quantity * earmark_private.price_for_limits(o));
    when 'position_value' then
        return case o.side
            when 'buy' then earmark_private.position_value_with(o, earmark_private.price_for_limits(o)) else 0
        end;
    when 'open_orders' then
        return 1 + (select count(*) from earmark_private.orders as l where l.live and l.account_id = o.account_id);
    else
        -- A stop's limit is meant for the market at its stop_price. With no fresh price there is no band.
        reference := coalesce(
            o.stop_price, (select p.price from earmark.prices as p where p.symbol = o.symbol and p.fresh)
        );
        return coalesce(case o.side when 'buy' then 1 else -1 end * (o.limit_price - reference) / reference, 0);
    end case;
end;
$$;

create or replace function earmark_private.objection_of_limits(
    o earmark_private.orders, before earmark_private.orders default null
)
returns earmark_private.objection language plpgsql stable as $$
declare
    name text;
    most numeric;
    figure numeric;
begin
    -- With `before`, o has an amendment's terms, and only a figure that it raises is judged.
    foreach name in array array['order_value', 'position_value', 'open_orders', 'price_band'] loop
        most := earmark_private.limit_of(o.account_id, name);
        continue when most is null;
        figure := earmark_private.figure_for_limit(o, name);
        continue when figure <= most;
        continue when before.order_id is not null and coalesce(
            figure <= earmark_private.figure_for_limit(before, name), o.ordered_quantity <= before.ordered_quantity
        );
        if figure is null then
            return ('no_price'::text, format('%s has no price by which to check the limit %s', o.symbol, name));
        end if;
        return ('over_limit'::text, format(
            '%s would be %s, and its limit is %s', name, trim_scale(round(figure, 18)), trim_scale(most)
        ));
    end loop;
    return null;
end;
$$;

create or replace function earmark_private.objection_to_placing(
    context earmark_private.config, o earmark_private.orders, venue text
)
returns earmark_private.objection language plpgsql stable as $$
declare
    halt_id text := case when context.has_halts then earmark_private.halt_over(o.account_id, venue, o.symbol) end;
begin
    -- Its kind is the reason of the rejection.
    if halt_id is not null then
        return ('halted'::text, format('halt %s stands', earmark_private.quoted(halt_id)));
    end if;
    return case when context.has_limits then earmark_private.objection_of_limits(o) end;
end;
$$;

create or replace function earmark_private.check_amendment_allowed(
    context earmark_private.config, before earmark_private.orders, asked earmark_private.amendments, venue text
)
returns void language plpgsql stable as $$
declare
    refusal text := format('order %s cannot be amended', earmark_private.quoted(before.order_id));
    after earmark_private.orders := before;
    objection earmark_private.objection;
begin
    perform earmark_private.refuse_under_halt(
        refusal, earmark_private.halt_over(before.account_id, venue, before.symbol)
    );
    after.ordered_quantity := coalesce(asked.quantity, before.ordered_quantity);
    after.limit_price := coalesce(asked.limit_price, before.limit_price);
    after.stop_price := coalesce(asked.stop_price, before.stop_price);
    -- A market buy's cap follows its stop.
    after.price_cap := coalesce(before.price_cap * asked.stop_price / before.stop_price, before.price_cap);
    objection := case when context.has_limits then earmark_private.objection_of_limits(after, before) end;
    if objection.kind is not null then
        raise exception '%: %', refusal, objection.detail
            using errcode = 'MK007', hint = 'earmark.limits lists the limits. An operator sets them.';
    end if;
end;
$$;
