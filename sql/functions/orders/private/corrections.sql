-- From a fill and the corrections that name it to the figures that count.

-- The corrections that lead to a fill, directly or through each other.
create or replace function earmark_private.chain_of(fill_id text, corrections earmark_private.reports[])
returns earmark_private.reports[] language sql immutable as $$
    with recursive candidates as (
        select c as correction, c.report_id, c.corrects
        from unnest(corrections) as c
        where coalesce(c.corrected_fill_id, fill_id) = fill_id
    ),

    links (id) as (
        select fill_id collate "C"
        union
        select c.report_id from candidates as c inner join links on c.corrects = links.id
    )

    select array_agg(c.correction) from candidates as c inner join links on c.corrects = links.id;
$$;

-- The fill as it stood corrected at a time. The last of a chain wins, then the latest, then the greater id.
create or replace function earmark_private.figures_at(
    fill earmark_private.reports, chain earmark_private.reports[], at timestamptz
)
returns earmark_private.reports language sql immutable as $$
    select coalesce(
        (
            select c
            from unnest(chain) as c
            where c.venue_time <= at and not exists (
                select from unnest(chain) as successor
                where successor.corrects = c.report_id and successor.corrects <> fill.report_id
                    and successor.venue_time <= at
            )
            order by c.venue_time desc, c.report_id desc
            limit 1
        ),
        fill
    );
$$;

-- The fill at the root of a correction's chain, or nulls. A name means a fill before it means a correction.
-- A dismissed fill counts: an operator dismissed its figures, and the venue now gives others.
create or replace function earmark_private.fill_behind(
    correction earmark_private.reports, corrections earmark_private.reports[]
)
returns earmark_private.reports language plpgsql stable as $$
declare
    fill earmark_private.reports;
    named text collate "C" := coalesce(correction.corrected_fill_id, correction.corrects);
begin
    -- Bounded, for corrections may name each other in a circle.
    for hop in 0..cardinality(corrections) loop
        select * into fill
        from earmark_private.reports as r
        where r.account_id = correction.account_id and r.order_id = correction.order_id and r.kind = 'fill'
            and r.report_id = named and not r.stray and r.status <> 'duplicate'
        order by r.status = 'dismissed', r.variant
        limit 1;
        exit when found;
        select c.corrects into named from unnest(corrections) as c where c.report_id = named;
        exit when not found;
    end loop;
    return fill;
end;
$$;

-- An order's corrections, and `report` if it is a new one. A dismissed one counts only as a link to a later one.
create or replace function earmark_private.corrections_with(report earmark_private.reports)
returns earmark_private.reports[] language plpgsql stable as $$
begin
    return array(
        with recursive known as (
            select distinct on ((k.correction).report_id) k.correction
            from (
                select r as correction
                from earmark_private.reports as r
                where r.account_id = report.account_id and r.order_id = report.order_id and r.kind = 'correction'
                    and not r.stray
                union all
                select report where report.kind = 'correction' and report.received_at is null
            ) as k
            order by (k.correction).report_id, ((k.correction).status = 'dismissed') is true, (k.correction).variant
        ),

        counted as (
            select k.correction from known as k where (k.correction).status is distinct from 'dismissed'
            union
            select k.correction
            from counted as c
            inner join known as k on (c.correction).corrects = (k.correction).report_id
            where (k.correction).status = 'dismissed' and not exists (
                select from earmark_private.reports as f
                where f.account_id = report.account_id and f.order_id = report.order_id and f.kind = 'fill'
                    and f.report_id = (k.correction).report_id
            )
        )

        select c.correction from counted as c
    );
end;
$$;

-- A fill and its corrections are judged and applied as one, so that neither waits for the other.
create or replace function earmark_private.booking_for(ord earmark_private.orders, report earmark_private.reports)
returns earmark_private.booking language plpgsql stable as $$
declare
    fill earmark_private.reports := report;
    figures earmark_private.reports;
    corrections earmark_private.reports[];
begin
    if report.kind = 'fill' and ord.held_count = 0 then
        return (report, report.quantity, report.price, report.fee, corrections);
    end if;
    corrections := earmark_private.corrections_with(report);
    if report.kind = 'correction' then
        fill := earmark_private.fill_behind(report, corrections);
    end if;
    corrections := earmark_private.chain_of(fill.report_id, corrections);
    figures := earmark_private.figures_at(fill, corrections, 'infinity');
    return (fill, figures.quantity, figures.price, figures.fee, corrections);
end;
$$;
