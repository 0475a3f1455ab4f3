-- What a split, a rename or a delisting does to the orders that were placed before it.

create or replace function earmark_private.restate_order(
    context earmark_private.config, before earmark_private.orders, splits earmark_private.split[]
)
returns void language plpgsql as $$
declare
    after earmark_private.orders := before;
begin
    -- Judges an order's reports again, by other splits than they were judged by. What was booked stays.
    after.splits := splits;
    after := earmark_private.restate_totals(context, earmark_private.with_fills_reviewed(after));
    -- The filled quantity changes although no share moves, so the position must be replayed and not added to.
    after := earmark_private.save(context, earmark_private.new_decision(
        after, earmark_private.new_cause('restated', traded_at => '-infinity')
    ), before);
    perform earmark_private.review_order(context, before, after);
end;
$$;

create or replace function earmark_private.bring_up_orders(
    context earmark_private.config, accounts earmark_private.accounts[], symbols text[]
)
returns void language plpgsql as $$
declare
    met record;
    ord earmark_private.orders;
    change earmark_private.changes;
    marked earmark_private.orders[];
    to_restate earmark_private.orders[];
    to_cancel earmark_private.orders[];
    ended_at timestamptz[];
begin
    -- Finished orders get their splits too, because a fill or a correction can come for any order. Only one with a
    -- fill that is dated after a split takes a step.
    if cardinality(symbols) = 0 then
        return;
    end if;
    for met in
        select o.ord, course.splits, course.ended_at
        from unnest(accounts) as a
        cross join lateral (
            select own as ord, own.symbol, own.placed_at from earmark_private.orders as own
            where own.account_id = a.account_id and own.symbol = any(symbols)
            offset 0
        ) as o
        cross join earmark_private.course_of(o.symbol, o.placed_at, a.actions_through, a.actions_version) as course
    loop
        ord := met.ord;
        if coalesce(ord.splits, '{}') <> coalesce(met.splits, '{}') then
            perform from earmark_private.reports as f
            where f.account_id = ord.account_id and f.order_id = ord.order_id and f.kind = 'fill'
                and (f.venue_time >= least((ord.splits[1]).effective_at, (met.splits[1]).effective_at)) is true
            limit 1;
            ord.splits := coalesce(met.splits, '{}');
            if found then
                to_restate := to_restate || ord;
            else
                marked := marked || ord;
            end if;
        end if;
        if met.ended_at is not null and (ord.live or ord.order_id = (to_restate[cardinality(to_restate)]).order_id) then
            to_cancel := to_cancel || ord;
            ended_at := ended_at || met.ended_at;
        end if;
    end loop;

    change.orders := marked;
    perform earmark_private.write_changes(context, change);
    -- Each is loaded anew, because one order's step can give another a step. Children go before their parents, so that
    -- a parent's end sends nothing.
    foreach ord in array coalesce(to_restate, '{}') loop
        perform earmark_private.restate_order(
            context, earmark_private.load_order(ord.account_id, ord.order_id), ord.splits
        );
    end loop;
    for met in
        select c.account_id, c.order_id, ended_at[c.ordinality] as ended_at
        from unnest(to_cancel) with ordinality as c
        order by c.account_id, c.ordinal desc nulls last, c.order_id
    loop
        perform earmark_private.ask_to_cancel(context, met.account_id, met.order_id, 'corporate_action', met.ended_at);
    end loop;
end;
$$;
