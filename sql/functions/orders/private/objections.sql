-- Why a report cannot be applied to an order as it stands. Each function returns null if it can.

create or replace function earmark_private.described(r earmark_private.reports)
returns text language sql stable as $$
    select case r.kind
        when 'fill' then format('Fill %s of %s at %s', r.report_id, r.quantity, r.price)
        when 'correction' then format('Correction %s of %s to %s at %s', r.report_id, r.corrects, r.quantity, r.price)
        when 'cancelled' then 'The confirmation of a cancel' || coalesce(' with a total of ' || r.quantity, '')
        when 'cancel_rejected' then format('The refusal of cancel request %s', r.report_id)
        when 'amended' then format('The confirmation of amendment %s', r.report_id)
        when 'amend_rejected' then format('The refusal of amendment %s', r.report_id)
        when 'accepted' then 'The acknowledgement' || coalesce(' as ' || r.venue_order_id, '')
        when 'rejected' then 'The rejection'
        when 'status' then format('The status with %s filled', r.quantity)
    end;
$$;

create or replace function earmark_private.reuses_id(report earmark_private.reports)
returns boolean language plpgsql stable as $$
begin
    -- Did this report's id come before with other content? Two confirmations of one amendment agree if no term differs
    -- that both give, ours standing in for a term that is left out.
    return report.kind in ('fill', 'correction', 'amended') and exists (
        select from earmark_private.reports as r
        left join earmark_private.amendments as a
            on a.account_id = report.account_id and a.order_id = report.order_id and a.amend_id = report.report_id
        where r.account_id = report.account_id and r.order_id = report.order_id and r.kind = report.kind
            and r.report_id = report.report_id and r.variant < report.variant
            and not r.unmatched and r.status in ('applied', 'held') and (
                r.kind <> 'amended'
                or coalesce(r.quantity, a.quantity) <> coalesce(report.quantity, a.quantity)
                or coalesce(r.price, a.limit_price) <> coalesce(report.price, a.limit_price)
                or r.venue_order_id <> report.venue_order_id
            )
    );
end;
$$;

create or replace function earmark_private.fits_total(ord earmark_private.orders, booking earmark_private.booking)
returns boolean language plpgsql stable as $$
declare
    ceiling numeric := ord.cancel_ceiling;
begin
    -- A fill that was executed after the cancel is admitted only if it fits within the venue's own total.
    if booking.corrections is not null then
        select min(greatest(
            t.quantity,
            earmark_private.total_now(ord, t.booked_quantity) + earmark_private.in_order_shares(
                ord,
                booking.quantity - (earmark_private.figures_at(booking.fill, booking.corrections, t.venue_time)).quantity,
                (booking.fill).venue_time
            )
        ))
        into ceiling
        from earmark_private.totals_of(ord, 'cancelled') as t;
    end if;
    return coalesce(
        earmark_private.snapped(ord.splits, earmark_private.filled_with(ord, booking), ceiling) <= ceiling, false
    );
end;
$$;

create or replace function earmark_private.objection_to_booking(
    ord earmark_private.orders, booking earmark_private.booking
)
returns earmark_private.objection language plpgsql stable as $$
declare
    fill earmark_private.reports := booking.fill;
    added numeric := earmark_private.filled_with(ord, booking) - ord.filled_quantity;
begin
    if fill.report_id is null then
        return ('unknown_fill'::text, 'names a fill that has not arrived'::text);
    elsif booking.fee_quantity is not null and ord.side = 'sell' then
        return ('contradiction'::text, 'has a fee_quantity, which only a buy can have'::text);
    elsif added <= 0 then
        return null;
    elsif ord.rejected then
        return ('contradiction'::text, 'is for an order that was rejected'::text);
    elsif added > earmark_private.unfilled(ord) and (ord.amount is null or ord.ordered_quantity is not null) then
        return (
            'overfill'::text,
            format('would take the order past its quantity of %s', coalesce(earmark_private.quantity_of(ord), 0))
        );
    elsif (fill.venue_time > ord.cancelled_at) is true and fill.booked_quantity is null
        and not earmark_private.fits_total(ord, booking)
    then
        return (
            'contradiction'::text, 'was executed after the cancel took effect, and fits no total of the venue''s'::text
        );
    end if;
    return null;
end;
$$;

create or replace function earmark_private.objection_to_quantity(ord earmark_private.orders, quantity numeric)
returns earmark_private.objection language sql stable as $$
    -- An amendment may not take the quantity below what is booked. An order that an operator has let grow is below it
    -- already, and may only not go lower.
    select 'overfill', format('would take the quantity below the %s booked', ord.filled_quantity)
    where quantity < least(ord.filled_quantity, ord.ordered_quantity);
$$;

create or replace function earmark_private.objection_to_amendment(
    ord earmark_private.orders, report earmark_private.reports
)
returns earmark_private.objection language plpgsql stable as $$
begin
    if exists (
        select from earmark_private.reports as r
        where r.account_id = ord.account_id and r.order_id = ord.order_id and r.report_id = report.report_id
            and r.kind = case report.kind when 'amended' then 'amend_rejected' else 'amended' end
            and r.status = 'applied'
    ) then
        return ('contradiction'::text, 'excludes the venue''s other answer to it'::text);
    elsif report.kind = 'amend_rejected' and earmark_private.refuses_nothing(ord, report) then
        return ('contradiction'::text, 'names an amendment that was never asked for'::text);
    elsif report.kind = 'amended' then
        return earmark_private.objection_to_quantity(
            ord, (earmark_private.with_amendments(ord, report.report_id, report)).ordered_quantity
        );
    end if;
    return null;
end;
$$;

create or replace function earmark_private.refuses_nothing(ord earmark_private.orders, report earmark_private.reports)
returns boolean language sql stable as $$
    select case report.kind
        when 'cancel_rejected' then report.report_id::integer > ord.cancel_requests
        when 'amend_rejected' then not exists (
            select from earmark_private.amendments as a
            where a.account_id = ord.account_id and a.order_id = ord.order_id and a.amend_id = report.report_id
        )
        else false
    end;
$$;

create or replace function earmark_private.is_second_venue_order(report earmark_private.reports)
returns boolean language sql stable as $$
    -- An order has one id at the venue, and one more for each amendment that names a new one.
    with ids as (
        select r.kind, r.venue_order_id
        from earmark_private.reports_of(report.account_id, report.order_id, 'accepted', 'amended') as r
        where r.status = 'applied'
        union all
        select report.kind, report.venue_order_id
    )

    select count(unexplained.venue_order_id) > 1
    from (
        select i.venue_order_id from ids as i where i.kind = 'accepted'
        except
        select i.venue_order_id from ids as i where i.kind = 'amended'
    ) as unexplained;
$$;

create or replace function earmark_private.objection_to(ord earmark_private.orders, report earmark_private.reports)
returns earmark_private.objection language plpgsql stable as $$
begin
    -- Any report but a fill or a correction.
    if report.kind = 'accepted' then
        if (report.venue_order_id <> ord.venue_order_id) is true and earmark_private.is_second_venue_order(report) then
            return ('contradiction'::text, format('names a second order at the venue, beside %s', ord.venue_order_id));
        end if;
    elsif report.kind = 'cancelled' and report.quantity is not null and ord.cancel_total is not null then
        if exists (select from earmark_private.totals_excluded_by(ord, report)) then
            return ('contradiction'::text, 'excludes the total of another confirmation'::text);
        end if;
    elsif report.kind in ('amended', 'amend_rejected') then
        return earmark_private.objection_to_amendment(ord, report);
    elsif report.kind = 'rejected' and ord.filled_quantity > 0 then
        return ('contradiction'::text, 'is for an order that has fills'::text);
    elsif report.kind = 'cancel_rejected' and earmark_private.refuses_nothing(ord, report) then
        return ('contradiction'::text, 'names a cancel that was never asked for'::text);
    end if;
    return null;
end;
$$;
