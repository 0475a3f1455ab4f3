-- A venue's history gives a fill as it stands corrected, so one fill id can come with several sets of figures. Each
-- set is a copy. One row stands for the fill, and has the original's figures and the earliest time of any copy. The
-- other copies have the status 'duplicate'.

create or replace function earmark_private.standing_fill(copy earmark_private.reports)
returns earmark_private.reports language sql stable as $$
    select *
    from earmark_private.same_id_as(copy) as r
    where not r.unmatched and r.status <> 'duplicate'
    order by r.status = 'dismissed', r.variant
    limit 1;
$$;

create or replace function earmark_private.all_corrections_of(fill earmark_private.reports)
returns earmark_private.reports[] language sql stable as $$
    -- The held and the dismissed too: the history shows what the venue did, whatever we made of it.
    select earmark_private.corrections_under(fill, fill.report_id);
$$;

create or replace function earmark_private.matches_a_correction(
    copy earmark_private.reports, chain earmark_private.reports[]
)
returns boolean language sql immutable as $$
    select exists (
        select from unnest(chain) as c
        where (c.quantity, c.price, c.fee) = (copy.quantity, copy.price, copy.fee)
            and earmark_private.is_billed_alike(c, copy)
    );
$$;

create or replace function earmark_private.may_give_way(fill earmark_private.reports, chain earmark_private.reports[])
returns boolean language sql immutable as $$
    -- Only a correction changes what is booked, so a fill that is booked on its own figures keeps them.
    select fill.status = 'held' or exists (select from unnest(chain) as c where c.status = 'applied');
$$;

create or replace function earmark_private.is_explained_copy(report earmark_private.reports)
returns boolean language plpgsql stable as $$
declare
    fill earmark_private.reports := earmark_private.standing_fill(report);
    chain earmark_private.reports[] := earmark_private.all_corrections_of(report);
begin
    -- Does a correction explain why this fill has other figures than the one that came before it with its id?
    return (fill.variant < report.variant) is true and (
        earmark_private.matches_a_correction(report, chain)
        or earmark_private.matches_a_correction(fill, chain) and earmark_private.may_give_way(fill, chain)
    );
end;
$$;

create or replace function earmark_private.restore_original(
    context earmark_private.config, copy earmark_private.reports
)
returns boolean language plpgsql as $$
declare
    fill earmark_private.reports;
    original earmark_private.reports;
    chain earmark_private.reports[];
begin
    -- Gives the row that stands for this fill the original's figures. False if it has them.
    if not exists (select from earmark_private.same_id_as(copy) as r where r.status = 'duplicate') then
        return false;
    end if;
    fill := earmark_private.standing_fill(copy);
    chain := earmark_private.all_corrections_of(copy);

    -- The original matches no correction. Where all match one, as after a correction that changed nothing or that
    -- undid another, the largest stands for it, so that no total misses a fill that has arrived.
    select * into original
    from earmark_private.same_id_as(copy) as r
    where r.status = 'duplicate' or r.variant = fill.variant
    order by earmark_private.matches_a_correction(r, chain), r.quantity desc, r.price desc, r.fee desc
    limit 1;
    if original.variant = fill.variant or not earmark_private.may_give_way(fill, chain) then
        return false;
    end if;

    select original.quantity, original.price, original.fee, fill.quantity, fill.price, fill.fee
    into fill.quantity, fill.price, fill.fee, original.quantity, original.price, original.fee;
    select original.value, original.fee_quantity, fill.value, fill.fee_quantity
    into fill.value, fill.fee_quantity, original.value, original.fee_quantity;
    perform earmark_private.store_reports(context, array[fill, original]);
    return true;
end;
$$;

create or replace function earmark_private.merge_copy(
    context earmark_private.config, before earmark_private.orders, copy earmark_private.reports
)
returns earmark_private.orders language plpgsql as $$
declare
    after earmark_private.orders := before;
    fill earmark_private.reports := earmark_private.standing_fill(copy);
    was_held boolean := copy.status is not distinct from 'held';
    is_earlier boolean := copy.venue_time < fill.venue_time;
    is_original boolean;
begin
    -- `copy` is an explained one, new or held. A new one that tells nothing leaves the order's version as it is.
    perform earmark_private.store_reports(context, array[earmark_private.marked(copy, 'duplicate')]);
    if is_earlier then
        fill.venue_time := copy.venue_time;
        perform earmark_private.store_reports(context, array[fill]);
        perform earmark_private.retime_position(context, fill);
        after := earmark_private.with_fills_reviewed(after);
    end if;
    is_original := earmark_private.restore_original(context, copy);
    if is_original then
        after := earmark_private.restate_totals(context, after);
    end if;
    after.held_count := after.held_count - was_held::integer;
    if is_original or after is distinct from before then
        after := earmark_private.save(context, earmark_private.new_decision(
            after, earmark_private.new_cause('fill_repeated', fill.venue_time, detail => fill.report_id)
        ), before);
    end if;
    return case when copy.value is null then after else earmark_private.with_value_booked(context, after, fill) end;
end;
$$;

create or replace function earmark_private.receive_copy(
    context earmark_private.config, before earmark_private.orders, copy earmark_private.reports
)
returns text language plpgsql as $$
declare
    is_repeat boolean := earmark_private.matches_a_correction(copy, earmark_private.all_corrections_of(copy));
begin
    perform earmark_private.review_order(context, before, earmark_private.merge_copy(context, before, copy));
    return case
        when (earmark_private.standing_fill(copy)).status = 'held' then 'held'
        when is_repeat then 'duplicate'
        else 'applied'
    end;
end;
$$;
