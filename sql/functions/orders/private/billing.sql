-- What a venue billed for a fill. One feed may give that value and another leave it out, so a report without one
-- agrees with any, and a given one counts whenever it comes.

create or replace function earmark_private.is_billed_alike(one earmark_private.reports, other earmark_private.reports)
returns boolean language sql immutable as $$
    select (one.value <> other.value) is not true and one.fee_quantity is not distinct from other.fee_quantity;
$$;

create or replace function earmark_private.adds_value(report earmark_private.reports, earlier earmark_private.reports)
returns boolean language sql immutable as $$
    select report.value is not null and earlier.value is null;
$$;

create or replace function earmark_private.with_bill(
    report earmark_private.reports, value numeric, fee_quantity numeric
)
returns earmark_private.reports language plpgsql stable as $$
begin
    -- Checks the two, and leaves out a fee_quantity of 0 and the value of a bust.
    report.fee_quantity := nullif(earmark_private.checked_non_negative('fee_quantity', fee_quantity), 0);
    if report.fee_quantity >= report.quantity then
        perform earmark_private.invalid(
            'fee_quantity', 'below the quantity of ' || report.quantity, report.fee_quantity::text,
            'quantity is all that was bought, and fee_quantity the part of it that the venue kept.'
        );
    end if;
    if value is not null then
        value := earmark_private.checked_non_negative('value', value);
        report.value := case when report.quantity > 0 then value end;
    end if;
    return report;
end;
$$;

create or replace function earmark_private.bill_in_words(booking earmark_private.booking)
returns text language plpgsql stable as $$
begin
    -- What its quantity and price do not tell, as a clause for the timeline, or null.
    return nullif(concat_ws(
        ', and ',
        case
            when earmark_private.is_off_value(booking.quantity, booking.price, booking.value)
                then format('the venue''s bill of %s is too far off to use', earmark_private.as_money(booking.value))
            when booking.value <> booking.quantity * booking.price
                then format('the venue billed %s', earmark_private.as_money(booking.value))
        end,
        earmark_private.shares(booking.fee_quantity) || ' went as the fee'
    ), '');
end;
$$;

create or replace function earmark_private.with_known_value(
    fill earmark_private.reports, figures earmark_private.reports
)
returns earmark_private.reports language plpgsql stable as $$
begin
    -- Figures that come without a value take that of a copy of the fill which has the same ones.
    if figures.value is null then
        select min(c.value) into figures.value
        from (
            select * from earmark_private.same_id_as(fill) as r where r.status = 'duplicate'
            union all
            select fill.*
        ) as c
        where (c.quantity, c.price, c.fee) = (figures.quantity, figures.price, figures.fee)
            and earmark_private.is_billed_alike(c, figures);
    end if;
    return figures;
end;
$$;

create or replace function earmark_private.with_value_booked(
    context earmark_private.config, before earmark_private.orders, copy earmark_private.reports
)
returns earmark_private.orders language plpgsql as $$
declare
    fill earmark_private.reports := earmark_private.standing_fill(copy);
    figures earmark_private.reports := earmark_private.with_known_value(fill, earmark_private.figures_at(fill, array(
        select c from earmark_private.corrections_naming(fill.account_id, fill.order_id, fill.report_id) as c
        where c.status = 'applied'
    ), 'infinity'));
    decision earmark_private.decision;
begin
    -- Corrects a booked fill, if its value has become known since.
    if fill.booked_quantity is null or figures.value is not distinct from fill.booked_value then
        return before;
    end if;
    decision := earmark_private.decide_booking(before, figures, earmark_private.booking_of(fill, figures, null));
    decision.corrected_at := '-infinity';
    return earmark_private.save(context, decision, before);
end;
$$;

create or replace function earmark_private.rebill(
    context earmark_private.config, before earmark_private.orders, report earmark_private.reports
)
returns earmark_private.orders language plpgsql as $$
begin
    -- `report` is a fill or a correction that has just been given its value.
    if report.status not in ('applied', 'duplicate') then
        return before;
    end if;
    perform earmark_private.review_order(context, before, earmark_private.with_value_booked(
        context, before, case report.kind when 'fill' then report else earmark_private.fill_behind(report) end
    ));
    return earmark_private.load_order(before.account_id, before.order_id);
end;
$$;
