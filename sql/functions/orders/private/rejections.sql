-- Why a new order is rejected. An objection's kind is the order's reason, and its detail has the figures, as a clause.

create or replace function earmark_private.has_more_rules(context earmark_private.config, o earmark_private.orders)
returns boolean language sql immutable as $$
    -- Speed: if not, a new order needs only a price and the funds.
    select context.has_halts or context.has_limits or num_nonnulls(o.stop_price, o.amount, o.parent_order_id) > 0;
$$;

create or replace function earmark_private.arranged(
    context earmark_private.config, o earmark_private.orders, account earmark_private.accounts
)
returns earmark_private.orders language plpgsql stable as $$
begin
    -- Gives a new order what it waits for, if anything, and the end of its day.
    if o.oco_with is not null then
        o := earmark_private.paired(o);
    elsif o.parent_order_id is not null then
        perform earmark_private.check_parent(o);
        o.waits_for := 'parent';
    else
        o.waits_for := earmark_private.wait_for_stop(o, account.venue);
    end if;
    if o.time_in_force = 'day' and o.waits_for is not null then
        -- No venue has it to end it.
        o.day_ends_at := earmark_paper.end_of_day(context.clock, (earmark_paper.current_conditions()).day_ends_at);
    end if;
    return o;
end;
$$;

create or replace function earmark_private.objection_to_order(
    context earmark_private.config, o earmark_private.orders, account earmark_private.accounts,
    holding earmark_private.positions
)
returns earmark_private.objection language plpgsql stable as $$
declare
    of_operators earmark_private.objection;
begin
    -- The first that applies, but for a lack of funds.
    if context.has_halts or context.has_limits then
        -- A child with no quantity sells only what its parent, which was within the limits, has bought.
        o.ordered_quantity := coalesce(o.ordered_quantity, case when o.amount is null then 0 end);
        of_operators := earmark_private.objection_to_placing(context, o, account.venue);
    end if;
    if of_operators.kind = 'halted' then
        return of_operators;
    elsif o.amount is not null and not earmark_private.venue_supports(account.venue, 'amount') then
        return ('unsupported'::text, format('channel %s does not support amount', account.venue));
    elsif o.end_reason is not null then
        return (o.end_reason, null::text);
    end if;
    return of_operators;
end;
$$;

create or replace function earmark_private.objection_to_budget(
    context earmark_private.config, o earmark_private.orders, room numeric
)
returns earmark_private.objection language plpgsql stable as $$
declare
    extras text := concat_ws(
        ' and ',
        case
            when o.market_cap is not null and context.market_buy_margin > 0
                then format('%s %% in case the price rises', trim_scale(100 * context.market_buy_margin))
        end,
        case when o.amount is null and o.fee_rate > 0 then format('%s %% for fees', trim_scale(100 * o.fee_rate)) end
    );
begin
    -- For an order whose budget is more than there is room for.
    if earmark_private.has_no_shares_yet(o) then
        return null;
    elsif o.side = 'sell' then
        return ('insufficient_shares'::text, format('%s needed, %s free', o.budget, trim_scale(room)));
    end if;
    return ('insufficient_funds'::text, format(
        '%s needed%s, %s available', earmark_private.as_money(o.budget), ' with ' || nullif(extras, ''),
        earmark_private.as_money(room)
    ));
end;
$$;
