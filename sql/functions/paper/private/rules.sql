-- How the venue trades. Every function here is pure: try one with a SELECT.

create or replace function earmark_paper.reach(side text, bound numeric)
returns numeric language sql immutable as $$
    -- A price as one side sees it, so that one comparison and one index serve both: an order can fill if its
    -- reach is at least the price's. A market sale and an amount have no bound, and take any price.
    select case side when 'buy' then coalesce(bound, 1e15) else -coalesce(bound, 0) end;
$$;

create or replace function earmark_paper.end_of_day(placed_at timestamptz, day_ends_at interval)
returns timestamptz language sql stable as $$
    -- The first end of a trading day after `placed_at`.
    select date_trunc('day', placed_at - day_ends_at, 'UTC') + day_ends_at + interval '24 hours';
$$;

create or replace function earmark_paper.part_of(unfilled numeric, quantity numeric, chance numeric)
returns numeric language sql immutable as $$
    -- Some of what is unfilled, and never all of it if it can be split. The parts have no more decimals than
    -- the order, so whole shares stay whole.
    select trim_scale(u.unit + trunc(chance * (unfilled - u.unit), d.decimals))
    from (select greatest(min_scale(unfilled), min_scale(quantity)) as decimals) as d
    cross join lateral (select ('1e-' || d.decimals::text)::numeric as unit) as u;
$$;

create or replace function earmark_paper.quantity_for(cash numeric, price numeric, fee_rate numeric, lot_size numeric)
returns numeric language sql immutable as $$
    -- What the cash pays for, fee included, and no more than the engine takes.
    select trim_scale(
        lot.size * least(div(greatest(cash, 0), price * (1 + fee_rate) * lot.size), div(1e15 - 1, lot.size))
    )
    from coalesce(lot_size, 0.000001) as lot (size);
$$;

create or replace function earmark_paper.option_names(venue_options jsonb)
returns jsonb language sql immutable as $$
    select jsonb_agg(k.name) from jsonb_object_keys(nullif(venue_options, 'null')) as k (name);
$$;

create or replace function earmark_paper.objection_to_options(names jsonb)
returns text language sql immutable as $$
    -- The venue has no options. To trade without one, such as a stop price, would be to trade another order.
    select 'unsupported venue_options: ' || string_agg(o.name, ', ' order by o.name collate "C")
    from jsonb_array_elements_text(nullif(names, 'null')) as o (name);
$$;

create or replace function earmark_paper.fee_for(quantity numeric, price numeric, fee_rate numeric)
returns numeric language sql immutable as $$
    -- Cut to cents, so that it stays within a reserve of the same rate, and kept a number that the engine takes.
    select least(trunc(quantity * price * fee_rate, 2), 1e15 - 1);
$$;
