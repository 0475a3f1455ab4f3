-- From a fill and the corrections that name it to the figures that count.

create or replace function earmark_private.corrections_naming(account_id text, order_id text, name text)
returns setof earmark_private.reports language sql stable as $$
    -- A correction that has been applied names the fill at the root of its chain.
    select *
    from earmark_private.reports as c
    where c.account_id = $1 and c.order_id = $2 and coalesce(c.corrected_fill_id, c.corrects) = name
        and c.corrects is not null and not c.unmatched
    order by c.report_id;
$$;

create or replace function earmark_private.corrections_under(report earmark_private.reports, fill_id text)
returns earmark_private.reports[] language plpgsql stable as $$
begin
    -- The corrections that lead to a fill, directly or through each other, whatever has become of them. `report` is
    -- among them if it is a new correction.
    return array(
        with recursive found (correction) as (
            select c from earmark_private.corrections_naming(report.account_id, report.order_id, fill_id) as c
            union
            select report where report.kind = 'correction' and report.received_at is null
            union
            select c
            from found as f, earmark_private.corrections_naming(
                report.account_id, report.order_id, (f.correction).report_id
            ) as c
            where c.corrected_fill_id is null
        )

        select f.correction from found as f
    );
end;
$$;

create or replace function earmark_private.figures_at(
    fill earmark_private.reports, chain earmark_private.reports[], at timestamptz
)
returns earmark_private.reports language plpgsql immutable as $$
begin
    -- The fill as it stood corrected at a time. The last of a chain wins, then the latest, then the greater id.
    return coalesce(
        (
            select c
            from unnest(chain) as c
            where c.venue_time <= at and c.report_id not in (
                select successor.corrects from unnest(chain) as successor
                where successor.corrects <> fill.report_id and successor.venue_time <= at
            )
            order by c.venue_time desc, c.report_id desc
            limit 1
        ),
        fill
    );
end;
$$;

create or replace function earmark_private.fill_behind(correction earmark_private.reports)
returns earmark_private.reports language plpgsql stable as $$
declare
    named earmark_private.reports := correction;
    passed text[] := array[]::text[];
begin
    -- The fill at the root of a correction's chain, or nulls. A name means a fill before it means a correction.
    -- A dismissed fill counts: an operator dismissed its figures, and the venue now gives others.
    while named.kind = 'correction' and named.report_id <> all(passed) loop  -- They may name each other in a circle.
        passed := passed || named.report_id::text;
        select * into named
        from earmark_private.reports_of(correction.account_id, correction.order_id, 'fill', 'correction') as r
        where r.report_id = coalesce(named.corrected_fill_id, named.corrects)
            and not r.unmatched and r.status <> 'duplicate'
        order by r.kind = 'correction', r.status = 'dismissed', r.variant
        limit 1;
        -- The search was made when that one came.
        exit when named.objection = 'unknown_fill' and correction.received_at is null;
    end loop;
    return case when named.kind = 'fill' then named end;
end;
$$;

create or replace function earmark_private.chain_of(report earmark_private.reports, fill_id text)
returns earmark_private.reports[] language plpgsql stable as $$
declare
    under earmark_private.reports[] := earmark_private.corrections_under(report, fill_id);
begin
    -- Those of them that count: of each id the first that is not dismissed, and a dismissed one only as a link to a
    -- later one.
    if not exists (select from unnest(under) as c where c.variant > 1 or c.status = 'dismissed') then
        return nullif(under, '{}');
    end if;
    return (
        with recursive known as (
            select c as correction, c.report_id, c.corrects, c.status
            from unnest(under) as c
            where not exists (
                select from (select * from earmark_private.same_id_as(c) union all select (report).*) as rival
                where (rival.kind, rival.report_id) = (c.kind, c.report_id) and not rival.unmatched
                    and ((rival.status = 'dismissed') is true, rival.variant)
                    < ((c.status = 'dismissed') is true, c.variant)
            )
        ),

        counted as (
            select * from known as k where k.status is distinct from 'dismissed'
            union
            select k.*
            from counted as c
            inner join known as k on c.corrects = k.report_id
            where k.status = 'dismissed' and not exists (
                select from earmark_private.reports as f
                where f.account_id = report.account_id and f.order_id = report.order_id and f.kind = 'fill'
                    and f.report_id = k.report_id
            )
        ),

        links (id) as (
            select fill_id collate "C"
            union
            select c.report_id from counted as c inner join links on c.corrects = links.id
        )

        select array_agg(c.correction) from counted as c inner join links on c.corrects = links.id
    );
end;
$$;

create or replace function earmark_private.booking_of(
    fill earmark_private.reports, figures earmark_private.reports, corrections earmark_private.reports[]
)
returns earmark_private.booking language sql immutable as $$
    select (
        fill, figures.quantity, figures.price, figures.fee, corrections, figures.value, figures.fee_quantity
    )::earmark_private.booking;
$$;

create or replace function earmark_private.has_the_last_word(ord earmark_private.orders, report earmark_private.reports)
returns boolean language plpgsql stable as $$
begin
    -- Is this a new correction that is later than all the others, with none to be applied along with it?
    return report.kind = 'correction' and report.received_at is null and report.variant = 1 and ord.held_count = 0
        and (
            select c.venue_time from earmark_private.reports as c
            where c.account_id = ord.account_id and c.order_id = ord.order_id and c.kind = 'correction'
                and c.venue_time >= report.venue_time
            order by c.venue_time
            limit 1
        ) is null
        and not exists (
            select from earmark_private.reports as c
            where c.account_id = ord.account_id and c.order_id = ord.order_id and c.kind = 'correction'
                and c.report_id = report.corrects and c.status <> 'applied'
        );
end;
$$;

create or replace function earmark_private.corrected_booking(ord earmark_private.orders, report earmark_private.reports)
returns earmark_private.booking language plpgsql stable as $$
declare
    fill earmark_private.reports := report;
    chain earmark_private.reports[];
begin
    if report.kind = 'correction' then
        fill := earmark_private.fill_behind(report);
    end if;
    if fill.booked_quantity is not null and earmark_private.has_the_last_word(ord, report) then
        chain := array[report];  -- Speed: the rest of a long chain need not be read.
    elsif fill.report_id is not null then
        chain := earmark_private.chain_of(report, fill.report_id);
    end if;
    report := earmark_private.figures_at(fill, chain, 'infinity');
    return earmark_private.booking_of(fill, earmark_private.with_known_value(fill, report), chain);
end;
$$;

create or replace function earmark_private.booking_for(ord earmark_private.orders, report earmark_private.reports)
returns earmark_private.booking language sql stable as $$
    -- A fill and its corrections are judged and applied as one, so that neither waits for the other.
    select case
        when report.kind = 'fill' and ord.held_count = 0 then earmark_private.booking_of(report, report, null)
        else earmark_private.corrected_booking(ord, report)
    end;
$$;
