create or replace function earmark_private.lock_for_batch(
    inout requests earmark_private.request[], wait boolean, out may_lack_locks boolean
)
language plpgsql as $$
declare
    named text[];
    opened text[];
    sets_prices boolean;
    unlocked text[];
    busy text[];
begin
    -- Takes every lock that the calls will need, in one order for all batches. Prices and new accounts may have no row
    -- to lock yet, so the batches that write them take turns. The calls on an account that it does not wait for get
    -- the outcome 'busy'. `may_lack_locks` is true if a call names an account that does not exist yet.
    select
        array_agg(r.account_id) filter (where r.account_id is not null),
        array_agg(r.account_id) filter (where r.direct_call = 'open_account'),
        bool_or(r.direct_call in ('set_price', 'set_instrument'))
    into named, opened, sets_prices
    from unnest(requests) as r;
    if opened is not null and wait then
        perform pg_advisory_xact_lock(hashtext('earmark'), hashtext('open_account'));
    elsif opened is not null and not pg_try_advisory_xact_lock(hashtext('earmark'), hashtext('open_account')) then
        busy := opened;
    end if;
    unlocked := array(select unnest(named) except select earmark.lock_accounts(coalesce(named, '{}'), wait));
    if not wait then
        busy := busy || array(
            select a.account_id::text from earmark_private.accounts as a where a.account_id = any(unlocked collate "C")
        );
    end if;
    may_lack_locks := exists (select unnest(unlocked) except select unnest(busy));
    if sets_prices then
        perform pg_advisory_xact_lock(hashtext('earmark'), hashtext('set_price'));
    end if;
    if busy <> '{}' then
        requests := array(
            select case
                when r.account_id not in (select unnest(busy)) or r.account_id is null then r
                else earmark_private.new_request(null, null, null, outcome => 'busy')
            end
            from unnest(requests) as r
        );
    end if;
end;
$$;

create or replace function earmark_private.stretch_end(requests earmark_private.request[], first integer)
returns integer language plpgsql immutable as $$
begin
    for place in first..cardinality(requests) loop
        if (requests[place]).direct_call is not null then
            return greatest(first, place - 1);
        end if;
    end loop;
    return cardinality(requests);
end;
$$;

create or replace function earmark_private.run_batch(batch earmark_private.batch_request)
returns earmark.try_batch_result[] language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    calls jsonb := batch.calls;
    checked earmark_private.request[] := earmark_private.checked_calls(calls, batch.caller);
    requests earmark_private.request[];
    may_lack_locks boolean;
    is_first_trial boolean := true;
    ends integer[];  -- of the stretch that begins at each call
    results earmark.try_batch_result[];
    result earmark.try_batch_result;
    first integer := 1;
    trying integer;
begin
    -- A request's refusal comes before any write, and costs nothing more. But a direct call, or a write, can raise too.
    -- A subtransaction for each would slow every other session after the 64th, so all are tried in one. When a call
    -- raises, that trial is rolled back, the calls before it are run again for good, and a new trial starts after it.
    loop
        begin
            if is_first_trial then
                -- Inside the block, at first: after a lock outside it, each update makes a multixact.
                select * into requests, may_lack_locks from earmark_private.lock_for_batch(checked, batch.wait);
            end if;
            trying := first;
            while trying <= cardinality(requests) loop
                ends[trying] := coalesce(ends[trying], earmark_private.stretch_end(requests, trying));
                foreach result in array earmark_private.run_stretch(
                    calls, requests, trying, ends[trying], may_lack_locks, not batch.wait
                ) loop
                    results[trying] := result;
                    trying := trying + 1;
                end loop;
            end loop;
            return results;
        exception when others then
            if trying is null or not earmark_private.is_fault_of_call(sqlstate) then
                raise;
            elsif is_first_trial then
                -- The locks went with it, and other accounts may be busy now. So all starts again.
                select * into requests, may_lack_locks from earmark_private.lock_for_batch(checked, batch.wait);
                is_first_trial := false;
                ends := null;
            elsif ends[trying] > trying then
                -- Which of them raised is found by running them one at a time.
                ends[trying:ends[trying]] := array(select generate_series(trying, ends[trying]));
            else
                while first < trying loop
                    foreach result in array earmark_private.run_stretch(
                        calls, requests, first, ends[first], may_lack_locks, not batch.wait
                    ) loop
                        results[first] := result;
                        first := first + 1;
                    end loop;
                end loop;
                result := null;
                result.outcome := 'error';
                result.detail := earmark_private.refusal(sqlstate, sqlerrm);
                results[trying] := result;
                first := trying + 1;
            end if;
        end;
    end loop;
end;
$$;

create or replace function earmark_private.with_caller(ignored earmark_private.batch_request, calls jsonb, wait boolean)
returns earmark_private.batch_request language sql stable
return (current_user, wait, calls)::earmark_private.batch_request;

create or replace aggregate earmark_private.batch_as_caller(calls jsonb, wait boolean) (  -- noqa: LT01
    stype = earmark_private.batch_request, sfunc = earmark_private.with_caller, finalfunc = earmark_private.run_batch
);

comment on aggregate earmark_private.batch_as_caller (jsonb, boolean) is
'The only way to run_batch, which has its owner''s rights and so cannot see who called it. The server runs an '
'aggregate''s two functions in turn, and asks the caller''s right to neither. So with_caller notes the true role, '
'and nobody can pass run_batch another.';

create or replace function earmark.batch(calls jsonb)
returns setof earmark.batch_result language sql set search_path = pg_catalog, pg_temp as $$
    select r.ordinality::integer, r.outcome, r.detail
    from unnest((select earmark_private.batch_as_caller(calls, true))) with ordinality as r;
$$;

comment on function earmark.batch is
'Runs up to 10,000 account, price, order and report calls, each an object such as {"call": "deposit", '
'"account_id": "ann", ...}, and ends as the single calls would. Numbers may be strings; times are ISO 8601 '
'with an offset; null means the default. A call that is refused gets the outcome error, with its SQLSTATE '
'and message, and the others still run. A fault of the server, such as a full disk, fails the whole batch.';

create or replace function earmark.try_batch(calls jsonb)
returns setof earmark.try_batch_result language sql set search_path = pg_catalog, pg_temp as $$
    select r.ordinality::integer, r.outcome, r.detail, r.result
    from unnest((select earmark_private.batch_as_caller(calls, false))) with ordinality as r;
$$;

comment on function earmark.try_batch is
'As batch, but it waits for no account: each call on one that another transaction holds does nothing, and gets '
'the outcome busy. result is the row that the single call returns, as JSON. It is null for a report.';
grant execute on function earmark.batch, earmark.try_batch, earmark_private.batch_as_caller
to earmark_client, earmark_cashier, earmark_feed, earmark_venue;
