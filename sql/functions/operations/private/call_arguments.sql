-- A call's arguments, out of its JSON object. All of this runs as the caller of batch().

create or replace function earmark_private.bad_json(call jsonb, argument text, rule text, hint text)
returns text language plpgsql stable as $$
begin
    return earmark_private.invalid(argument, rule, earmark_private.plain_text((call -> argument)::text), hint);
end;
$$;

create or replace function earmark_private.json_text(call jsonb, argument text)
returns text language sql stable as $$
    select case
        when jsonb_typeof(call -> argument) in ('object', 'array', 'boolean')
            then earmark_private.bad_json(call, argument, 'a string', 'Put it in double quotes.')
        else call ->> argument
    end;
$$;

create or replace function earmark_private.json_number(call jsonb, argument text)
returns numeric language sql stable as $$
    select case
        when btrim(call ->> argument, '0123456789') in ('', '.') and length(call ->> argument) between 2 and 200
            or jsonb_typeof(call -> argument) = 'number'
            then call ->> argument  -- the usual forms, spared the regular expression
        when call ->> argument collate "C" !~ '^ *[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9][0-9]?[0-9]?)? *$'
            or length(call ->> argument) > 200
            then earmark_private.bad_json(call, argument, 'a number', 'Write it like 1234.5 or "1234.5".')
        else call ->> argument
    end::numeric;
$$;

create or replace function earmark_private.json_integer(call jsonb, argument text)
returns integer language sql stable as $$
    select case
        when call ->> argument collate "C" !~ '^ *-?[0-9]{1,9} *$'
            then earmark_private.bad_json(call, argument, 'a whole number', 'Write it like 2 or "2".')
        else call ->> argument
    end::integer;
$$;

-- A time without an offset would mean what the session's time zone makes of it.
create or replace function earmark_private.json_time(call jsonb, argument text)
returns timestamptz language sql stable as $$
    select case
        when call ->> argument not like '____-__-__%:%'
            or right(call ->> argument, 6) collate "C" !~ '([Zz]|[-+][0-9:]+)$'
            then earmark_private.bad_json(
                call, argument, 'an ISO 8601 time with an offset', 'Write it like "2026-01-05T14:30:00Z".'
            )
        else call ->> argument
    end::timestamptz;
$$;

grant execute on function
earmark_private.bad_json, earmark_private.json_text, earmark_private.json_number, earmark_private.json_integer,
earmark_private.json_time
to earmark_client, earmark_cashier, earmark_feed, earmark_venue;
