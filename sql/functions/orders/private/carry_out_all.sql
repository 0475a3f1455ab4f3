-- Many requests: runs of plain ones together (see together.sql), and the others alone.

create or replace function earmark_private.run_alone(context earmark_private.config, request earmark_private.request)
returns earmark.try_batch_result language plpgsql as $$
declare
    decision earmark_private.decision;
    account earmark_private.accounts;
    before earmark_private.orders;
    after earmark_private.orders;
begin
    if earmark_private.is_clients(request) then
        account := earmark_private.lock_current_account(context, request.account_id);
        if context.clock < account.actions_through then
            perform earmark_private.check_not_ahead_of_clock(account, request);
        end if;
        before := earmark_private.load_order(request.account_id, request.order_id);
        if before.waits_for is not null and request.call <> 'place_order' then
            before := earmark_private.with_prices_tried(context, before);
            account := earmark_private.lock_account(request.account_id);
        end if;
        decision := earmark_private.decide_or_refuse(context, request, before, account, null);
        after := earmark_private.save(context, decision, before);
        if after.version > before.version then
            perform earmark_private.review_order(context, before, after, decision);
            after := earmark_private.load_order(request.account_id, request.order_id);
        end if;
    else
        decision.outcome := earmark_private.carry_out(context, request);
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
    may_lack_locks boolean default false, with_rows boolean default false
)
returns setof earmark.try_batch_result language plpgsql as $$
declare
    unlocked text[] := array[]::text[];
    reach integer := 1000;
    run earmark_private.request[];
    results earmark.try_batch_result[];
begin
    -- A result for each request from `first` to `last`, as if each had been carried out by itself. A refusal is a
    -- result. The accounts are locked already. `may_lack_locks` says that some did not exist at the time.
    while first <= last loop
        run := array(select requests[i] from generate_series(first, least(first + reach - 1, last)) as i);
        if may_lack_locks then
            unlocked := array(select r.account_id::text from unnest(run) as r where r.account_id is not null);
            unlocked := array(select unnest(unlocked) except select earmark.lock_accounts(unlocked));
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
