-- Checking a batch's calls, and running a stretch of them.

create or replace function earmark_private.refuse_call(c jsonb, permitted text[])
returns void language plpgsql stable as $$
declare
    allowed text[] := (select b.arguments from earmark_private.batchable() as b where to_jsonb(b.name) = c -> 'call');
begin
    if jsonb_typeof(c) <> 'object' then
        perform earmark_private.bad_json('a call', c, 'a JSON object', 'Write {"call": "deposit", ...}.');
    elsif allowed is null then
        perform earmark_private.bad_json(
            'call', c -> 'call', 'the name of an account, price, order or report function',
            (select 'One of: ' || string_agg(b.name, ', ' order by b.name) from earmark_private.batchable() as b)
        );
    elsif c ->> 'call' <> all(permitted) then
        raise exception 'permission denied for function %', c ->> 'call' using errcode = 'insufficient_privilege';
    end if;
    perform earmark_private.invalid(
        format('each argument of %s', c ->> 'call'), 'one of ' || array_to_string(allowed, ', '),
        (select string_agg(earmark_private.quoted(k), ', ') from jsonb_object_keys(c - 'call' - allowed) as k),
        'Check its spelling.'
    );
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

create or replace function earmark_private.refusal(code text, message text)
returns text language sql immutable as $$
    -- Class 22 is a value that looked right and is not, such as the 30th of February.
    select case when code like '22%' then 'MK001' else code end || ': ' || message;
$$;

create or replace function earmark_private.checked_calls(calls jsonb, caller name)
returns earmark_private.request[] language plpgsql as $$
declare
    context earmark_private.config := earmark_private.context();
    permitted text[] := array(
        select b.name from earmark_private.batchable() as b where has_function_privilege(caller, b.id, 'execute')
    );
    requests earmark_private.request[] := array[]::earmark_private.request[];
    request earmark_private.request;
    c jsonb;
    name jsonb;
begin
    -- A request for each call. One that is malformed, or is not the caller's to make, has its outcome already.
    if jsonb_typeof(calls) is distinct from 'array' then
        perform earmark_private.bad_json('calls', calls, 'a JSON array', 'Write [{"call": "deposit", ...}].');
    elsif jsonb_array_length(calls) > 10000 then
        raise exception 'calls must hold at most 10000 calls, got %', jsonb_array_length(calls)
            using errcode = 'MK006', hint = 'Send them in several batches.';
    end if;
    while cardinality(requests) < jsonb_array_length(calls) loop
        begin
            for place in cardinality(requests)..jsonb_array_length(calls) - 1 loop
                c := calls -> place;
                name := c -> 'call';
                request := case
                    when jsonb_typeof(name) = 'string' and name ->> 0 = any(permitted)
                        then earmark_private.request_from_json(context, name ->> 0, c)
                end;
                if coalesce(request.call, request.direct_call) is null then
                    perform earmark_private.refuse_call(c, permitted);
                end if;
                requests := requests || request;
            end loop;
        exception when others then
            if not earmark_private.is_fault_of_call(sqlstate) then
                raise;
            end if;
            requests := requests || earmark_private.new_request(
                null, null, null, outcome => 'error', refusal => earmark_private.refusal(sqlstate, sqlerrm)
            );
        end;
    end loop;
    return requests;
end;
$$;

create or replace function earmark_private.run_stretch(
    calls jsonb, requests earmark_private.request[], first integer, last integer, may_lack_locks boolean,
    with_rows boolean
)
returns earmark.try_batch_result[] language plpgsql as $$
declare
    result earmark.try_batch_result;
begin
    -- A stretch is one call that is made directly, or all the requests up to the next such call.
    if (requests[first]).direct_call is null then
        return array(
            select earmark_private.carry_out_all(
                earmark_private.context(), requests, first, last, may_lack_locks, with_rows
            )
        );
    end if;
    result.result := earmark_private.call_from_json((requests[first]).direct_call, calls -> (first - 1));
    result.outcome := coalesce(result.result ->> 'state', 'ok');
    result.detail := result.result ->> 'reason';
    return array[result];
end;
$$;
