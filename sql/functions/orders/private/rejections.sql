-- Why a new order is rejected. An objection's kind is the order's reason, and its detail has the figures, as a clause.

create or replace function earmark_private.has_more_rules(context earmark_private.config, o earmark_private.orders)
returns boolean language sql immutable as $$
    -- Speed: if not, a new order needs only a price and the funds.
    select context.has_halts or context.has_limits or context.has_instruments or context.has_next_price
        or num_nonnulls(o.stop_price, o.amount, o.parent_order_id) > 0;
$$;

create or replace function earmark_private.arranged(
    context earmark_private.config, o earmark_private.orders, account earmark_private.accounts
)
returns earmark_private.orders language plpgsql stable as $$
begin
    -- Gives a new order what it waits for, if anything, the kind of its venue, and the end of its day.
    if o.oco_with is not null then
        o := earmark_private.paired(o);
    elsif o.parent_order_id is not null then
        perform earmark_private.check_parent(o);
        o.waits_for := 'parent';
    elsif o.stop_price is not null then
        o.waits_for := earmark_private.wait_for_stop(o, account.venue);
    end if;
    if context.has_next_price then
        o.next_price := nullif(earmark_private.fills_at(account.venue) = 'next_price', false);
    end if;
    if o.time_in_force = 'day' then
        -- With no calendar only the venue knows its day, unless no venue has the order.
        o.day_ends_at := coalesce(
            (earmark_private.session_for((earmark_private.instrument_of(o.symbol)).calendar, context.clock)).closes_at,
            case when o.waits_for is not null then
                earmark_paper.end_of_day(context.clock, (earmark_paper.current_conditions()).day_ends_at)
            end
        );
    end if;
    return o;
end;
$$;

create or replace function earmark_private.check_not_ahead_of_clock(
    account earmark_private.accounts, request earmark_private.request
)
returns void language plpgsql as $$
declare
    o earmark_private.orders := request.terms;
    action earmark_private.actions;
begin
    -- Setting the clock back undoes no action, so a new order would be in other shares than the account's, or be paid a
    -- dividend that is still to come. The clock is read anew, because the call may have waited for the account.
    select x.* into action
    from earmark_private.families_of(array[o.symbol]) as f
    inner join earmark_private.actions as x on x.symbol = f.relative collate "C"
    where request.call = 'place_order' and x.effective_at > earmark.clock() and earmark_private.applies_to(x, account)
    order by x.effective_at, x.action_id
    limit 1;
    if found and (earmark_private.load_order(o.account_id, o.order_id)).order_id is null then
        raise exception 'account % cannot trade % at %: its books already follow the % of %',
            earmark_private.quoted(o.account_id), o.symbol, earmark_private.iso(earmark.clock()), action.kind,
            earmark_private.iso(action.effective_at)
            using errcode = 'MK007', hint = 'The clock has been set back. Open a new account for each run.';
    end if;
end;
$$;

create or replace function earmark_private.objection_to_figures(
    instrument earmark_private.instruments, quantity numeric, limit_price numeric, stop_price numeric
)
returns earmark_private.objection language sql stable as $$
    select case
        when limit_price % instrument.tick_size <> 0 then (
            'off_tick', format('limit_price %s is no multiple of %s', limit_price, instrument.tick_size)
        )::earmark_private.objection
        when stop_price % instrument.tick_size <> 0 then (
            'off_tick', format('stop_price %s is no multiple of %s', stop_price, instrument.tick_size)
        )::earmark_private.objection
        when quantity % instrument.lot_size <> 0 then (
            'off_lot', format('quantity %s is no multiple of %s', quantity, instrument.lot_size)
        )::earmark_private.objection
    end;
$$;

create or replace function earmark_private.objection_of_market(
    context earmark_private.config, o earmark_private.orders, account earmark_private.accounts,
    holding earmark_private.positions
)
returns earmark_private.objection language plpgsql stable as $$
declare
    instrument earmark_private.instruments := earmark_private.instrument_of(o.symbol);
    -- An odd lot must have a way out.
    may_be_odd boolean := o.side = 'sell' and instrument.lot_size is not null
        and (o.oco_with is not null or o.ordered_quantity = earmark_private.room_for(o, account, holding));
begin
    if instrument.currency <> account.currency then
        return ('wrong_currency'::text, format(
            '%s is in %s, and the account in %s', o.symbol, instrument.currency, account.currency
        ));
    elsif instrument.calendar is null and o.next_price then
        return ('no_session'::text, format('%s has no calendar, and this venue needs one', o.symbol));
    elsif instrument.calendar is not null
        and (earmark_private.session_for(instrument.calendar, context.clock)).day is null
    then
        return ('no_session'::text, format('calendar %s has no further session', instrument.calendar));
    end if;
    return earmark_private.objection_to_figures(
        instrument, case when may_be_odd is not true then o.ordered_quantity end, o.limit_price, o.stop_price
    );
end;
$$;

create or replace function earmark_private.for_limits(o earmark_private.orders)
returns earmark_private.orders language sql immutable as $$
    -- A child with no quantity sells only what its parent, which was within the limits, has bought.
    select case when coalesce(o.ordered_quantity, o.amount) is null then earmark_private.with_quantity(o, 0) else o end;
$$;

create or replace function earmark_private.objection_to_order(
    context earmark_private.config, o earmark_private.orders, account earmark_private.accounts,
    holding earmark_private.positions
)
returns earmark_private.objection language plpgsql stable as $$
declare
    of_market earmark_private.objection := case
        when context.has_instruments or o.next_price
            then earmark_private.objection_of_market(context, o, account, holding)
    end;
    of_operators earmark_private.objection;
begin
    -- The first that applies, but for a lack of funds.
    if context.has_halts or context.has_limits then
        of_operators := earmark_private.objection_to_placing(context, earmark_private.for_limits(o), account.venue);
    end if;
    if of_operators.kind = 'halted' then
        return of_operators;
    elsif of_market.kind is not null then
        return of_market;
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
