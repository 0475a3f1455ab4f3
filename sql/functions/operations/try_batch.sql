create or replace function earmark_private.lock_free_accounts(calls jsonb[])
returns text[] language plpgsql as $$
declare
    named text[] := array(
        select distinct c ->> 'account_id' from unnest(calls) as c where not earmark_private.is_bulky(c -> 'account_id')
    );
    opened text[] := array(
        select c ->> 'account_id' from unnest(calls) as c
        where c -> 'call' = '"open_account"' and not earmark_private.is_bulky(c -> 'account_id')
    );
    busy text[] := array[]::text[];
    passed_over text[];
begin
    -- Takes the locks that lock_for_batch takes, but waits for no account. Returns those that others hold.
    if cardinality(opened) > 0 and not pg_try_advisory_xact_lock(hashtext('earmark'), hashtext('open_account')) then
        busy := opened;
    end if;
    if has_function_privilege('earmark.lock_accounts(text[], boolean)', 'execute') then
        passed_over := array(select unnest(named) except select * from earmark.lock_accounts(named, wait => false));
        if cardinality(passed_over) > 0 then
            busy := busy || array(
                select a.account_id::text from earmark.accounts as a where a.account_id = any(passed_over collate "C")
            );
        end if;
    end if;
    if exists (select from unnest(calls) as c where c -> 'call' = '"set_price"') then
        perform pg_advisory_xact_lock(hashtext('earmark'), hashtext('set_price'));
    end if;
    return busy;
end;
$$;

create or replace function earmark_private.try_call(ordinal integer, c jsonb, batchable jsonb, busy text[])
returns earmark.try_batch_result language plpgsql as $$
#variable_conflict use_variable
declare
    account_id text := earmark_private.json_text(c, 'account_id');
    name text collate "C" := earmark_private.json_text(c, 'call');
    ord earmark.orders;
    tried earmark.try_batch_result;
begin
    tried.ordinal := ordinal;
    if account_id = any(busy) then
        tried.outcome := 'busy';
        return tried;
    elsif name like '%order' and earmark_private.is_well_formed(c, batchable) then
        ord := earmark_private.run_order_call(c, name, account_id, earmark_private.json_text(c, 'order_id'));
        tried.outcome := ord.state;
        tried.detail := ord.reason;
        tried.result := to_jsonb(ord);
        return tried;
    elsif name = 'set_price' and earmark_private.is_well_formed(c, batchable) then
        tried.outcome := 'ok';
        select to_jsonb(p) into tried.result
        from earmark.set_price(
            earmark_private.json_text(c, 'symbol'), earmark_private.json_number(c, 'price'),
            earmark_private.json_time(c, 'as_of'), coalesce(earmark_private.json_text(c, 'kind'), 'live'),
            earmark_private.json_number(c, 'previous_close'), earmark_private.json_time(c, 'valid_until')
        ) as p;
        return tried;
    end if;

    tried.outcome := (earmark_private.run_call(ordinal, c, batchable)).outcome;
    if name = 'deposit_shares' then
        select to_jsonb(p) into tried.result from earmark.positions as p
        where p.account_id = account_id collate "C" and p.symbol = upper(btrim(c ->> 'symbol', e' \t\r\n')) collate "C";
    elsif not starts_with(name, 'report_') then
        select to_jsonb(a) into tried.result from earmark.accounts as a where a.account_id = account_id collate "C";
    end if;
    return tried;
end;
$$;

create or replace function earmark.try_batch(calls jsonb)
returns setof earmark.try_batch_result language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
    list jsonb[] := earmark_private.checked_calls(calls);
    batchable jsonb := earmark_private.batchable();
    results earmark.try_batch_result[];
    failed earmark.try_batch_result;
    busy text[];
    first_trial boolean := true;
    first integer := 1;
    trying integer;
begin
    -- Runs as its caller, so that the server checks the caller's right to each function. When a call raises, the
    -- trial is rolled back, the calls before it are run again for good, and the next trial starts after it.
    while first <= cardinality(list) loop
        begin
            -- The locks are taken inside the block: taken outside it, each update would make a multixact.
            if first_trial then
                busy := earmark_private.lock_free_accounts(list);
            end if;
            for ordinal in first..cardinality(list) loop
                trying := ordinal;
                results[ordinal] := earmark_private.try_call(ordinal, list[ordinal], batchable, busy);
            end loop;
            exit;
        exception
            when others then
                if trying is null or not earmark_private.is_fault_of_call(sqlstate) then
                    raise;
                end if;
                if first_trial then
                    -- The locks went with the first trial, and other accounts may be free now. So all starts again.
                    busy := earmark_private.lock_free_accounts(list);
                    first_trial := false;
                    continue;
                end if;
                for ordinal in first..trying - 1 loop
                    results[ordinal] := earmark_private.try_call(ordinal, list[ordinal], batchable, busy);
                end loop;
                failed.ordinal := trying;
                failed.outcome := 'error';
                failed.detail := case when sqlstate like '22%' then 'MK001' else sqlstate end || ': ' || sqlerrm;
                results[trying] := failed;
                first := trying + 1;
        end;
    end loop;
    return query select * from unnest(results);
end;
$$;

comment on function earmark.try_batch is
'As batch, but it waits for no account: each call on one that another transaction holds does nothing, and gets '
'the outcome busy. result is the row that the single call returns, as JSON. It is null for a report.';
grant execute on function earmark.try_batch, earmark_private.lock_free_accounts, earmark_private.try_call
to earmark_client, earmark_cashier, earmark_feed, earmark_venue;
