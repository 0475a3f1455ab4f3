-- From a call's JSON to its function. The two functions that do this are written at each install, from the signatures
-- in the catalog, so an argument that a public function gains is passed on without a word here. Read them with \sf.

create or replace function earmark_private.batchable()
returns table (name text, id oid, arguments text[], is_request boolean) language sql stable as $$
    -- A function that has a "checked_" twin is decided along with its neighbours. The others are simply called.
    select p.proname, p.oid, p.proargnames, to_regproc('earmark_private.checked_' || p.proname) is not null
    from pg_catalog.pg_proc as p
    where p.pronamespace = 'earmark'::regnamespace and p.proname = any(array[
        'open_account', 'deposit', 'withdraw', 'charge_fee', 'deposit_shares', 'set_price', 'place_order',
        'cancel_order', 'amend_order', 'adopt_order', 'report_accepted', 'report_rejected', 'report_fill',
        'report_cancelled', 'report_cancel_rejected', 'report_amended', 'report_amend_rejected',
        'report_correction', 'report_status', 'withdraw_shares', 'record_income', 'set_instrument'
    ]::name[]);
$$;

do $$
declare
    readers constant jsonb := '{
        "text": "json_text", "numeric": "json_number", "integer": "json_integer", "jsonb": "json_jsonb",
        "timestamp with time zone": "json_time"
    }';
    adapter constant text := $text$create or replace function earmark_private.%s returns %s language plpgsql as $body$
declare
    given jsonb;
%s
begin
    -- Null if there is no such function, or if the call has a key that is none of its arguments.
    case function_name%s
    else
        return null;
    end case;
end;
$body$;$text$;
    branch constant text := $text$
    when %L then
        if c - %L::text[] <> '{}' then
            return null;
        end if;%s
        return %s;$text$;
    reading constant text := $text$
        given := c -> %1$L;
        %1$I := coalesce(earmark_private.%2$I(%1$L, given), %3$s);$text$;
    call record;
    variables text[];
    requests text;
    direct_variables text[];
    direct_calls text;
begin
    for call in
        select
            b.name, b.is_request, b.arguments || 'call'::text as keys, array_to_string(b.arguments, ', ') as arguments,
            array_agg(format('    %I %s;', a.name, a.type)) as variables,
            string_agg(format(
                reading, a.name, readers ->> a.type, coalesce(pg_get_function_arg_default(b.id, a.place), 'null')
            ), '' order by a.place) as readings,
            b.arguments = (
                select p.proargnames[2:] from pg_proc as p
                where p.oid = to_regproc('earmark_private.checked_' || b.name)
            ) as has_same_arguments
        from earmark_private.batchable() as b
        inner join pg_proc as p on b.id = p.oid
        cross join lateral (
            select n, b.arguments[n], p.proargtypes[n - 1]::regtype::text from generate_series(1, p.pronargs) as n
        ) as a (place, name, type)
        group by b.name, b.is_request, b.arguments
        order by b.name = 'report_fill' desc, b.name
    loop
        if not call.has_same_arguments then
            raise exception 'earmark_private.checked_% must take the arguments of earmark.%', call.name, call.name;
        end if;
        variables := array(select distinct unnest(variables || call.variables) order by 1);
        requests := concat(requests, format(branch, call.name, call.keys, call.readings, case
            when call.is_request then format('earmark_private.checked_%s(context, %s)', call.name, call.arguments)
            else 'earmark_private.new_request(null, account_id, null, direct_call => function_name)'
        end));
        if not call.is_request then
            direct_variables := array(select distinct unnest(direct_variables || call.variables) order by 1);
            direct_calls := concat(direct_calls, format(
                branch, call.name, call.keys, call.readings,
                format('(select to_jsonb(r) from earmark.%I(%s) as r)', call.name, call.arguments)
            ));
        end if;
    end loop;
    execute format(
        adapter, 'request_from_json(context earmark_private.config, function_name text, c jsonb)',
        'earmark_private.request', array_to_string(variables, e'\n'), requests
    );
    execute format(
        adapter, 'call_from_json(function_name text, c jsonb)', 'jsonb', array_to_string(direct_variables, e'\n'),
        direct_calls
    );
end;
$$;
