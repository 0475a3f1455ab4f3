-- What a new order's stop_price, amount, parent_order_id and oco_with mean, and whether they make sense.

create or replace function earmark_private.with_conditions(
    o earmark_private.orders, stop_price numeric, amount numeric, parent_order_id text, oco_with text
)
returns earmark_private.orders language plpgsql stable as $$
begin
    o.stop_price := earmark_private.optional_positive('stop_price', stop_price);
    o.placed_stop := o.stop_price;
    o.amount := earmark_private.optional_positive('amount', amount);
    o.parent_order_id := earmark_private.optional_id('parent_order_id', parent_order_id);
    o.oco_with := earmark_private.optional_id('oco_with', oco_with);

    if amount is not null and o.placed_quantity is not null then
        perform earmark_private.invalid('amount', 'left out beside a quantity', o.amount::text, 'Give one of the two.');
    elsif amount is not null and (o.side = 'sell' or o.limit_price is not null) then
        perform earmark_private.invalid(
            'amount', 'left out of a sale or a limit order', o.amount::text, 'Only a market buy can be for an amount.'
        );
    elsif oco_with is not null and (o.side = 'buy' or stop_price is null) then
        perform earmark_private.invalid(
            'oco_with', 'left out of any order but a stop sale', earmark_private.quoted(oco_with),
            'Place the limit sale first, and then a sale with a stop_price that names it.'
        );
    elsif parent_order_id is not null and o.side = 'buy' then
        perform earmark_private.invalid(
            'parent_order_id', 'left out of a buy', earmark_private.quoted(parent_order_id),
            'A child is a sale of what its parent buys.'
        );
    end if;
    return o;
end;
$$;

create or replace function earmark_private.load_leader(account_id text, argument text, order_id text)
returns earmark_private.orders language plpgsql stable as $$
declare
    leader earmark_private.orders := earmark_private.load_order(account_id, order_id);
begin
    if leader.order_id is null then
        perform earmark_private.not_found(argument, order_id, 'Place that order first, in the same account.');
    end if;
    return leader;
end;
$$;

create or replace function earmark_private.check_parent(o earmark_private.orders)
returns void language plpgsql stable as $$
declare
    parent earmark_private.orders := earmark_private.load_leader(o.account_id, 'parent_order_id', o.parent_order_id);
begin
    if parent.side <> 'buy' or parent.symbol <> o.symbol then
        perform earmark_private.invalid(
            'parent_order_id', 'a buy of ' || o.symbol, earmark_private.quoted(o.parent_order_id),
            format('That is an order to %s %s.', parent.side, parent.symbol)
        );
    end if;
end;
$$;

create or replace function earmark_private.paired(o earmark_private.orders)
returns earmark_private.orders language plpgsql stable as $$
declare
    sale earmark_private.orders := earmark_private.load_leader(o.account_id, 'oco_with', o.oco_with);
    unsold numeric := nullif(earmark_private.unfilled(sale), 0);
    obstacle text := case
        when sale.side <> 'sell' or sale.symbol <> o.symbol or sale.limit_price is null or sale.stop_price is not null
            then format('it is not a plain limit sale of %s', o.symbol)
        when not sale.live then 'it is ' || sale.state
        when earmark_private.is_binding(sale.cancel_reason) then 'Earmark is cancelling it'
        else (
            select 'it has one already, ' || earmark_private.quoted(other.order_id)
            from earmark_private.followers_of(sale) as other
            where other.live
        )
    end;
begin
    -- Gives a stop the shares and the parent of the limit sale that it names.
    if obstacle is not null then
        raise exception 'order % cannot be given a stop: %', earmark_private.quoted(o.oco_with), obstacle
            using errcode = 'MK007', hint = 'oco_with names a live limit sale of the same symbol, with no stop yet.';
    elsif o.ordered_quantity < unsold then
        perform earmark_private.invalid(
            'quantity', format('the %s that order %s has left to sell', unsold, earmark_private.quoted(o.oco_with)),
            o.ordered_quantity::text, 'The stop sells all that its limit order does not. Leave quantity out.'
        );
    elsif o.parent_order_id is distinct from sale.parent_order_id and o.parent_order_id is not null then
        perform earmark_private.invalid(
            'parent_order_id', 'that of order ' || earmark_private.quoted(o.oco_with),
            earmark_private.quoted(o.parent_order_id), 'The stop has its limit order''s parent. Leave it out.'
        );
    end if;
    o.placed_quantity := unsold;
    o.ordered_quantity := unsold;
    o.parent_order_id := sale.parent_order_id;
    o.waits_for := coalesce(sale.waits_for, 'price');
    return o;
end;
$$;

create or replace function earmark_private.venue_supports(venue text, word text)
returns boolean language plpgsql stable as $$
begin
    -- Does the venue itself keep a 'stop', or buy for an 'amount'? A paper venue does the second, and not the first.
    if earmark_private.is_paper_venue(venue) then
        return word = 'amount';
    end if;
    return (word = any((earmark_private.load_channel('venue', venue)).supports)) is true;
end;
$$;

create or replace function earmark_private.wait_for_stop(o earmark_private.orders, venue text)
returns text language sql stable as $$
    -- What an order waits for once it has its shares, or needs none: 'price', or null if it can be sent.
    select case
        when o.stop_price is null then null
        when o.amount is not null or not earmark_private.venue_supports(venue, 'stop') then 'price'
    end;
$$;
