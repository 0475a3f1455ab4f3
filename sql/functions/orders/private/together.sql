-- The way of many calls: load once, decide each in order in memory, and write once. A request is *plain* if its rules
-- need no stored row that an earlier one would have written, and it leaves nothing to review. Any other ends the run:
-- what has been decided is written, and that request is carried out alone.

create or replace function earmark_private.is_clients(request earmark_private.request)
returns boolean language sql immutable as $$
    select request.call in ('place_order', 'cancel_order', 'amend_order');
$$;

create or replace function earmark_private.is_plain_request(
    request earmark_private.request, report earmark_private.reports, o earmark_private.orders, has_moved boolean
)
returns boolean language sql immutable as $$
    -- `has_moved`: the order has a step that is not written yet.
    select o.pending_amend_id is null and earmark_private.needs_review(o) is not true and case request.call
        when 'report' then o.order_id is not null and case report.kind
            when 'fill' then true
            when 'accepted' then (report.venue_order_id <> o.venue_order_id) is not true
            when 'cancelled' then not has_moved or o.filled_quantity = 0 and o.cancel_total is null
            else report.kind in ('status', 'rejected')
        end
        when 'place_order' then true
        when 'window' then true
        when 'amend_order' then false
        else not (has_moved and earmark_private.awaits_first_report(o))  -- A cancel then looks in the outbox.
    end;
$$;

create or replace function earmark_private.load_for(
    context earmark_private.config, requests earmark_private.request[], unlocked text[]
)
returns table (
    account earmark_private.accounts, stored_order earmark_private.orders,
    holding earmark_private.positions, earlier earmark_private.reports, has_incident boolean,
    account_slot integer, order_slot integer, holding_slot integer, report_slot integer
) language sql stable as $$
    -- For each request, in order, the stored rows that it is about. Requests about one row share a slot.
    -- Planner: each LIMIT and OFFSET keeps a look-up a probe of an index.
    select
        a.account, r.ord, h.holding, e.earlier,
        context.subscribed_to_orders and exists (
            select from earmark_private.incidents as i
            where i.owner_id = r.account_id and i.subject = r.order_id and i.resolved_at is null
            offset 0
        ),
        r.account_slot::integer, r.order_slot::integer, r.holding_slot::integer, r.report_slot::integer
    from (
        select
            n.*, o.ord, o.side, coalesce(o.symbol, n.placed_symbol) as symbol,
            dense_rank() over (order by n.account_slot, coalesce(o.symbol, n.placed_symbol)) as holding_slot
        from (
            select
                k.turn, k.account_id, k.order_id, k.kind, k.report_id,
                dense_rank() over (order by k.account_id) as account_slot,
                dense_rank() over (order by k.account_id, k.order_id) as order_slot,
                dense_rank() over by_report as report_slot,
                first_value(k.symbol) over (
                    partition by k.account_id, k.order_id order by k.symbol is null, k.kind, k.report_id, k.turn
                ) as placed_symbol
            from (
                select
                    u.ordinality as turn, u.account_id, u.order_id, (u.terms).symbol, (u.report).kind, (u.report).report_id
                from unnest(requests) with ordinality as u
            ) as k
            window by_report as (order by k.account_id, k.order_id, k.symbol is null, k.kind, k.report_id)
        ) as n
        left join lateral (
            select ord, ord.symbol, ord.side from earmark_private.orders as ord
            where ord.account_id = n.account_id and ord.order_id = n.order_id
            offset 0
        ) as o on true
        order by n.turn
        offset 0
    ) as r
    left join lateral (
        select acc as account from earmark_private.accounts as acc
        where acc.account_id = r.account_id and r.account_id <> all(unlocked)
        offset 0
    ) as a on true
    left join lateral (
        select p as holding from earmark_private.positions as p
        where p.account_id = r.account_id and p.symbol = r.symbol and (r.kind = 'fill' or r.side = 'sell')
        offset 0
    ) as h on true
    left join lateral (
        select rep as earlier from earmark_private.reports as rep
        where rep.account_id = r.account_id and rep.order_id = r.order_id and rep.kind = r.kind
            and rep.report_id = r.report_id and rep.variant = 1
        offset 0
    ) as e on true
    order by r.turn;
$$;

create or replace function earmark_private.decide_or_refuse(
    context earmark_private.config, request earmark_private.request, before earmark_private.orders,
    account earmark_private.accounts, holding earmark_private.positions
)
returns earmark_private.decision language plpgsql as $$
begin
    -- Deciding writes nothing, so this subtransaction takes no id, and any number of them slow nobody.
    if account.account_id is null then
        perform earmark_private.no_such_account(request.account_id);
    end if;
    return earmark_private.decide(context, request, before, account, holding);
exception when sqlstate 'MK000' then
    return earmark_private.new_decision(outcome => 'error', refusal => sqlstate || ': ' || sqlerrm);
end;
$$;

create or replace function earmark_private.result_of(
    request earmark_private.request, decision earmark_private.decision, o earmark_private.orders
)
returns earmark.try_batch_result language sql immutable as $$
    select case
        when decision.refusal is null and earmark_private.is_clients(request)
            then (null, o.state, earmark_private.reason_of(o), null)::earmark.try_batch_result
        else (null, decision.outcome, decision.refusal, null)::earmark.try_batch_result
    end;
$$;

create or replace function earmark_private.has_follow_ups(c earmark_private.changes)
returns boolean language sql immutable as $$
    select num_nonnulls(c.checkpoints, c.sent, c.answered, c.rescheduled, c.deadlines, c.ended_deadlines, c.events) > 0;
$$;

create or replace function earmark_private.follow_ups_of(changes earmark_private.changes[])
returns earmark_private.changes language plpgsql immutable as $$
declare
    net earmark_private.changes;
begin
    -- The lists of several steps, in order, without the messages and deadlines that began and ended among them.
    select
        array_agg(l.checkpoint) filter (where (l.checkpoint).account_id is not null),
        array_agg(l.sent) filter (where (l.sent).account_id is not null),
        array_agg(l.answered) filter (where (l.answered).account_id is not null),
        array_agg(l.rescheduled) filter (where (l.rescheduled).account_id is not null),
        array_agg(l.deadline) filter (where (l.deadline).account_id is not null),
        array_agg(l.ended) filter (where (l.ended).account_id is not null),
        array_agg(l.event) filter (where (l.event).account_id is not null)
    into net.checkpoints, net.sent, net.answered, net.rescheduled, net.deadlines, net.ended_deadlines, net.events
    from (
        select
            unnest(c.checkpoints) as checkpoint, unnest(c.sent) as sent, unnest(c.answered) as answered,
            unnest(c.rescheduled) as rescheduled, unnest(c.deadlines) as deadline, unnest(c.ended_deadlines) as ended,
            unnest(c.events) as event
        from unnest(changes) as c
    ) as l;
    if net.sent is not null and net.answered is not null then
        select
            earmark_private.commands_not_in(net.sent, net.answered),
            earmark_private.commands_not_in(net.answered, net.sent)
        into net.sent, net.answered;
    end if;
    if net.deadlines is not null and net.ended_deadlines is not null then
        select
            array(select unnest(net.deadlines) except all select unnest(net.ended_deadlines)),
            array(select unnest(net.ended_deadlines) except all select unnest(net.deadlines))
        into net.deadlines, net.ended_deadlines;
    end if;
    return net;
end;
$$;

create or replace function earmark_private.commands_not_in(
    commands earmark_private.command[], others earmark_private.command[]
)
returns earmark_private.command[] language sql immutable as $$
    select array_agg(c) from unnest(commands) as c
    where (c.account_id, c.order_id, c.kind, c.request)
        not in (select o.account_id, o.order_id, o.kind, o.request from unnest(others) as o);
$$;

create or replace function earmark_private.run_together(
    context earmark_private.config, requests earmark_private.request[], unlocked text[], one_each boolean
)
returns earmark.try_batch_result[] language plpgsql as $$
declare
    loaded record;
    request earmark_private.request;
    report earmark_private.reports;
    earlier earmark_private.reports;
    account earmark_private.accounts;
    before earmark_private.orders;
    after earmark_private.orders;
    holding earmark_private.positions;
    decision earmark_private.decision;
    change earmark_private.changes;
    results earmark.try_batch_result[] := array[]::earmark.try_batch_result[];
    -- By slot, the rows as the run has left them so far.
    accounts earmark_private.accounts[];
    positions earmark_private.positions[];
    orders earmark_private.orders[];
    new_orders earmark_private.orders[];
    reports earmark_private.reports[];
    asked boolean[];
    -- In the order of the requests.
    steps earmark_private.steps[];
    with_follow_ups earmark_private.changes[];
begin
    -- Returns the results of the requests before the first that is not plain. With `one_each`, a second request about
    -- an order is not plain, so that the order can be read afterwards as its request left it.
    for loaded in select * from earmark_private.load_for(context, requests, unlocked) loop
        request := requests[cardinality(results) + 1];
        report := request.report;
        account := coalesce(accounts[loaded.account_slot], loaded.account);
        before := coalesce(orders[loaded.order_slot], new_orders[loaded.order_slot], loaded.stored_order);
        holding := coalesce(positions[loaded.holding_slot], loaded.holding);
        earlier := coalesce(reports[loaded.report_slot], loaded.earlier);
        exit when account.account_id is not null and (
            loaded.has_incident or one_each and asked[loaded.order_slot]
            or not earmark_private.is_plain_request(request, report, before, asked[loaded.order_slot] is true)
        );

        if request.outcome is not null then
            decision := earmark_private.new_decision(outcome => request.outcome, refusal => request.refusal);
        elsif account.account_id is null or earmark_private.is_clients(request) then
            decision := earmark_private.decide_or_refuse(context, request, before, account, holding);
        elsif earlier.kind is not null then
            exit when not earmark_private.is_plain_repeat(report, earlier, before);
            decision := earmark_private.new_decision(outcome => 'duplicate');
        elsif request.call = 'report' then
            decision := earmark_private.judge(context, before, report);
        else
            decision := earmark_private.decide_deadline(context, before, request.call);
        end if;

        after := decision.after;
        if after.version is not null or decision.reports is not null then
            exit when earmark_private.needs_stored_reports(decision, after) or earmark_private.needs_review(after);
            change := earmark_private.effects_of(context, decision, coalesce(before, after), account, holding);
            exit when change.short_account_id is not null or change.reopened is not null;

            accounts[loaded.account_slot] := coalesce(change.accounts[1], accounts[loaded.account_slot]);
            if change.positions is not null then
                positions[loaded.holding_slot] := change.positions[1];
            end if;
            if change.new_reports is not null then
                reports[loaded.report_slot] := change.new_reports[1];
            end if;
            if change.steps is not null then
                steps := steps || change.steps[1];
                if (loaded.stored_order).order_id is null then
                    new_orders[loaded.order_slot] := coalesce(change.new_orders[1], change.orders[1]);
                else
                    orders[loaded.order_slot] := change.orders[1];
                end if;
            end if;
            if earmark_private.has_follow_ups(change) then
                with_follow_ups := with_follow_ups || change;
            end if;
        end if;
        asked[loaded.order_slot] := true;
        if earmark_private.is_clients(request) then
            before := coalesce(orders[loaded.order_slot], new_orders[loaded.order_slot], before);
        end if;
        results := results || earmark_private.result_of(request, decision, before);
    end loop;

    change := case when with_follow_ups is not null then earmark_private.follow_ups_of(with_follow_ups) end;
    change.accounts := nullif(array_remove(accounts, null), '{}');
    change.positions := array_remove(positions, null);
    change.new_orders := array_remove(new_orders, null);
    change.orders := array_remove(orders, null);
    change.new_reports := array_remove(reports, null);
    change.steps := steps;
    perform earmark_private.write_changes(context, change);
    return results;
end;
$$;

create or replace function earmark_private.run_alone(context earmark_private.config, request earmark_private.request)
returns earmark.try_batch_result language plpgsql as $$
declare
    decision earmark_private.decision;
    after earmark_private.orders;
begin
    if earmark_private.is_clients(request) then
        decision := earmark_private.decide_or_refuse(
            context, request, earmark_private.load_order(request.account_id, request.order_id),
            earmark_private.lock_account(request.account_id), null
        );
    end if;
    if decision.refusal is null then
        decision.outcome := earmark_private.carry_out(context, request);
        after := earmark_private.load_order(request.account_id, request.order_id);
    end if;
    return earmark_private.result_of(request, decision, after);
end;
$$;

create or replace function earmark_private.with_order_rows(
    results earmark.try_batch_result[], requests earmark_private.request[]
)
returns earmark.try_batch_result[] language plpgsql stable as $$
begin
    return array(
        select (null, (r.result).outcome, (r.result).detail, (
            select to_jsonb(o) from earmark.orders as o
            where o.account_id = (r.request).account_id and o.order_id = (r.request).order_id
                and earmark_private.is_clients(r.request) and (r.result).outcome <> 'error'
        ))::earmark.try_batch_result
        from (select unnest(results) as result, unnest(requests[:cardinality(results)]) as request) as r
    );
end;
$$;

create or replace function earmark_private.carry_out_all(
    context earmark_private.config, requests earmark_private.request[], first integer, last integer,
    unlocked text[] default '{}', with_rows boolean default false
)
returns setof earmark.try_batch_result language plpgsql as $$
declare
    reach integer := 1000;
    run earmark_private.request[];
    results earmark.try_batch_result[];
begin
    -- A result for each request from `first` to `last`, as if each had been carried out by itself. A refusal is a
    -- result. The accounts are locked, but for those in `unlocked`, which did not exist when the others were.
    while first <= last loop
        run := array(select requests[i] from generate_series(first, least(first + reach - 1, last)) as i);
        if unlocked <> '{}' then
            unlocked := array(select unnest(unlocked) except select earmark.lock_accounts(array(
                select r.account_id::text from unnest(run) as r where r.account_id in (select unnest(unlocked))
            )));
        end if;
        results := earmark_private.run_together(context, run, unlocked, with_rows or context.subscribed_to_orders);
        return query select * from unnest(
            case when with_rows then earmark_private.with_order_rows(results, run) else results end
        );
        first := first + cardinality(results);
        -- What was loaded beyond the end of a run is wasted, so the next reaches only a little further.
        reach := least(3 * cardinality(results) + 1, 1000);
        continue when cardinality(results) = cardinality(run);

        run := array[requests[first]];
        results := array[earmark_private.run_alone(context, run[1])];
        return next (case when with_rows then earmark_private.with_order_rows(results, run) else results end)[1];
        first := first + 1;
    end loop;
end;
$$;
