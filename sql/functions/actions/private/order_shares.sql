-- An order's own figures stay in the shares in which it was placed. Each of its fills is in those of its own time.

create or replace function earmark_private.in_order_shares(o earmark_private.orders, quantity numeric, at timestamptz)
returns numeric language sql immutable as $$
    select case when o.splits is null then quantity else earmark_private.scaled(quantity, o.splits, false, at) end;
$$;

create or replace function earmark_private.in_order_price(o earmark_private.orders, price numeric, at timestamptz)
returns numeric language sql immutable as $$
    select case when o.splits is null then price else earmark_private.scaled(price, o.splits, true, at) end;
$$;

create or replace function earmark_private.snapped(splits earmark_private.split[], quantity numeric, target numeric)
returns numeric language sql immutable
return case when splits is not null and abs(quantity - target) < 1e-15 then target else quantity end;
comment on function earmark_private.snapped is
'For comparing quantities of an order with these splits. Each conversion is cut, so two sums of the same shares can '
'differ in their last digits. Then this is the target, and otherwise the quantity.';

grant execute on function earmark_private.snapped to earmark_reader;

create or replace function earmark_private.filled_across_splits(
    o earmark_private.orders, booking earmark_private.booking default null
)
returns numeric language plpgsql stable as $$
declare
    fill earmark_private.reports := booking.fill;
    fills_after numeric[];
    split earmark_private.split;
    dividend numeric;
    divisor numeric := 1;
    old_shares numeric := 1;
begin
    -- The order's stored fills, with `booking` in the place of its own. They are summed and then converted, so three
    -- single shares after a 3-for-1 split make exactly 1. fills_after[n] is the sum that came after n - 1 splits.
    fills_after := array(
        select coalesce(sum(f.quantity), 0)
        from generate_series(0, cardinality(o.splits)) as passed
        left join (
            select r.venue_time, r.booked_quantity
            from earmark_private.reports as r
            where r.account_id = o.account_id and r.order_id = o.order_id and r.kind = 'fill' and r.booked_quantity > 0
                and (r.report_id, r.variant) is distinct from (fill.report_id, fill.variant)
            union all
            select fill.venue_time, booking.quantity
        ) as f (executed_at, quantity)
            on passed = (select count(*) from unnest(o.splits) as s where s.effective_at <= f.executed_at)
        group by passed
        order by passed
    );
    dividend := fills_after[1];
    for passed in 1..cardinality(o.splits) loop
        split := o.splits[passed];
        old_shares := old_shares * split.old_shares;
        divisor := divisor * split.new_shares;
        dividend := dividend * split.new_shares + fills_after[passed + 1] * old_shares;
    end loop;
    return earmark_private.quotient(dividend, divisor);
end;
$$;

create or replace function earmark_private.filled_with(o earmark_private.orders, booking earmark_private.booking)
returns numeric language sql stable as $$
    -- What the order has filled once this booking is in the place of its fill's.
    select case
        when o.splits is null
            then trim_scale(o.filled_quantity - coalesce((booking.fill).booked_quantity, 0) + booking.quantity)
        else earmark_private.filled_across_splits(o, booking)
    end;
$$;

create or replace function earmark_private.recounted(o earmark_private.orders)
returns earmark_private.orders language plpgsql stable as $$
declare
    filled numeric := earmark_private.filled_across_splits(o);
begin
    -- For when its splits, or a fill's time, may have changed. What was booked stays, even if it is now too much.
    o.split_excess := nullif(
        filled > o.ordered_quantity and (o.split_excess is true or filled > o.filled_quantity), false
    );
    o.filled_quantity := filled;
    return o;
end;
$$;

create or replace function earmark_private.is_overfilled_by_split(o earmark_private.orders)
returns boolean language sql immutable as $$
    select (o.split_excess and o.filled_quantity > o.ordered_quantity) is true;
$$;

create or replace function earmark_private.ended_by_action_at(symbol text, placed_at timestamptz)
returns timestamptz language sql stable as $$
    -- The first split, rename or delisting after an order was placed, even one that is still ahead. Null if none.
    select (earmark_private.course_of(symbol, placed_at, 'infinity')).ended_at;
$$;
