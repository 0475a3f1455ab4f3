-- Takes every lock that the calls will need, in one order for all batches. Prices and new accounts may
-- have no row to lock yet, so the batches that write them take turns.
create or replace function earmark_private.lock_for_batch(calls jsonb[])
returns void language plpgsql as $$
begin
    if exists (select from unnest(calls) as c where c -> 'call' = '"open_account"') then
        perform pg_advisory_xact_lock(hashtext('earmark'), hashtext('open_account'));
    end if;
    if has_function_privilege('earmark.lock_accounts(text[], boolean)', 'execute') then
        perform earmark.lock_accounts(array(
            select distinct c ->> 'account_id' from unnest(calls) as c
            where not earmark_private.is_bulky(c -> 'account_id')
        ));
    end if;
    if exists (select from unnest(calls) as c where c -> 'call' = '"set_price"') then
        perform pg_advisory_xact_lock(hashtext('earmark'), hashtext('set_price'));
    end if;
end;
$$;

create or replace function earmark_private.checked_calls(calls jsonb)
returns jsonb[] language plpgsql stable as $$
begin
    if jsonb_typeof(calls) is distinct from 'array' then
        perform earmark_private.invalid(
            'calls', 'a JSON array', earmark_private.shown_json(calls), 'Write [{"call": "deposit", ...}].'
        );
    elsif jsonb_array_length(calls) > 10000 then
        raise exception 'calls must hold at most 10000 calls, got %', jsonb_array_length(calls)
            using errcode = 'MK006', hint = 'Send them in several batches.';
    end if;
    return array(select jsonb_array_elements(calls));
end;
$$;

-- The usual way, for a batch in which nothing raises. A long run of fills goes to book_fills first.
create or replace function earmark_private.run_calls(calls jsonb[], batchable jsonb)
returns earmark.batch_result[] language plpgsql as $$
declare
    results earmark.batch_result[] := array_fill(null::earmark.batch_result, array[cardinality(calls)]);
    booked integer;
    run_end integer := 0;
begin
    for ordinal in 1..cardinality(calls) loop
        if ordinal > run_end and calls[ordinal] -> 'call' = '"report_fill"' then
            run_end := ordinal;
            while calls[run_end + 1] -> 'call' = '"report_fill"' loop
                run_end := run_end + 1;
            end loop;
            if run_end - ordinal >= 3 then
                foreach booked in array earmark_private.book_fill_calls(calls[ordinal:run_end], batchable) loop
                    results[ordinal - 1 + booked] := (ordinal - 1 + booked, 'applied'::text, null::text);
                end loop;
            end if;
        end if;
        if results[ordinal] is null then
            results[ordinal] := earmark_private.run_call(ordinal, calls[ordinal], batchable);
        end if;
    end loop;
    return results;
end;
$$;

create or replace function earmark_private.is_fault_of_call(code text)
returns boolean language sql immutable as $$
    -- Any other error says nothing about the call, which might succeed the next time. The calls after it may
    -- depend on it, so they must not run without it.
    select left(code, 2) in ('22', '23', '54')  -- a bad value, a broken constraint, a value past a limit
        or code in ('42501', 'P0001')  -- the caller's role may not; a trigger of the owner's refuses
        or code collate "C" !~ '^([0-9]|F0|HV|P0|XX)';  -- no class of the server's: Earmark's own, or the owner's
$$;

-- A subtransaction for each call would slow every other session after the 64th. So the calls are tried in
-- one. When one raises, that trial is rolled back, the calls before it are run again for good, and the next
-- trial starts after it.
create or replace function earmark_private.run_calls_around_errors(calls jsonb[], batchable jsonb)
returns earmark.batch_result[] language plpgsql as $$
declare
    results earmark.batch_result[];
    first integer := 1;
    trying integer;
begin
    while first <= cardinality(calls) loop
        begin
            for ordinal in first..cardinality(calls) loop
                trying := ordinal;
                results[ordinal] := earmark_private.run_call(ordinal, calls[ordinal], batchable);
            end loop;
            exit;
        exception
            when others then
                if not earmark_private.is_fault_of_call(sqlstate) then
                    raise;
                end if;
                for ordinal in first..trying - 1 loop
                    results[ordinal] := earmark_private.run_call(ordinal, calls[ordinal], batchable);
                end loop;
                -- Class 22 is a value that looked right and is not, such as the 30th of February.
                results[trying] := (
                    trying, 'error'::text,
                    case when sqlstate like '22%' then 'MK001' else sqlstate end || ': ' || sqlerrm
                );
                first := trying + 1;
        end;
    end loop;
    return results;
end;
$$;

-- Runs as its caller, so that the server checks the caller's right to each function.
create or replace function earmark.batch(calls jsonb)
returns setof earmark.batch_result language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
    list jsonb[] := earmark_private.checked_calls(calls);
    batchable jsonb := earmark_private.batchable();
    results earmark.batch_result[];
begin
    -- The locks are taken inside the block: taken outside it, each update would make a multixact.
    begin
        perform earmark_private.lock_for_batch(list);
        results := earmark_private.run_calls(list, batchable);
    exception
        when others then
            if not earmark_private.is_fault_of_call(sqlstate) then
                raise;
            end if;
            perform earmark_private.lock_for_batch(list);
            results := earmark_private.run_calls_around_errors(list, batchable);
    end;
    return query select * from unnest(results);
end;
$$;

comment on function earmark.batch is
'Runs up to 10,000 account, price, order and report calls, each an object such as {"call": "deposit", '
'"account_id": "ann", ...}, and ends as the single calls would. Numbers may be strings; times are ISO 8601 '
'with an offset; null means the default. A call that is refused gets the outcome error, with its SQLSTATE '
'and message, and the others still run. A fault of the server, such as a full disk, fails the whole batch.';
grant execute on function
earmark.batch, earmark_private.lock_for_batch, earmark_private.checked_calls, earmark_private.run_calls,
earmark_private.run_calls_around_errors, earmark_private.is_fault_of_call
to earmark_client, earmark_cashier, earmark_feed, earmark_venue;
