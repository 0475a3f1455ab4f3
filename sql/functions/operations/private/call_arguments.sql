-- A call's arguments, out of its JSON object. All of this runs as the caller of batch().

create or replace function earmark_private.is_bulky(value jsonb)
returns boolean language sql immutable as $$
    -- Might its text be far longer than what was sent? 1e131071 has 131,072 digits, and an array may hold
    -- thousands of them. Ask this before ->> or a cast to text.
    select case jsonb_typeof(value)
        when 'string' then false
        when 'number' then abs(value::numeric) >= 1e400 or scale(value::numeric) > 400
        when 'array' then true
        when 'object' then true
        else false
    end;
$$;

create or replace function earmark_private.shown_json(value jsonb)
returns text language sql immutable as $$
    select case
        when not earmark_private.is_bulky(value) then earmark_private.plain_text(value::text)
        when jsonb_typeof(value) = 'number' then 'a number of more than 400 digits'
        else 'an ' || jsonb_typeof(value)
    end;
$$;

create or replace function earmark_private.bad_json(call jsonb, argument text, rule text, hint text)
returns text language plpgsql stable as $$
begin
    return earmark_private.invalid(argument, rule, earmark_private.shown_json(call -> argument), hint);
end;
$$;

create or replace function earmark_private.json_text(call jsonb, argument text)
returns text language sql stable as $$
    select case
        when jsonb_typeof(call -> argument) = 'string' then call ->> argument
        when jsonb_typeof(call -> argument) = 'boolean' or earmark_private.is_bulky(call -> argument)
            then earmark_private.bad_json(call, argument, 'a string', 'Put it in double quotes.')
        else call ->> argument
    end;
$$;

create or replace function earmark_private.json_number(call jsonb, argument text)
returns numeric language sql stable as $$
    select case
        when earmark_private.is_bulky(call -> argument)
            then earmark_private.bad_json(call, argument, 'a number like 1234.5', 'Numbers are below 10^15.')
        when jsonb_typeof(call -> argument) = 'number'
            or btrim(call ->> argument, '0123456789') in ('', '.') and length(call ->> argument) between 2 and 200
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
        when earmark_private.is_bulky(call -> argument) or call ->> argument collate "C" !~ '^ *-?[0-9]{1,9} *$'
            then earmark_private.bad_json(call, argument, 'a whole number', 'Write it like 2 or "2".')
        else call ->> argument
    end::integer;
$$;

-- A time without an offset would mean what the session's time zone makes of it.
create or replace function earmark_private.json_time(call jsonb, argument text)
returns timestamptz language sql stable as $$
    select case
        when earmark_private.is_bulky(call -> argument)
            or call ->> argument not like '____-__-__%:%'
            or right(call ->> argument, 6) collate "C" !~ '([Zz]|[-+][0-9:]+)$'
            then earmark_private.bad_json(
                call, argument, 'an ISO 8601 time with an offset', 'Write it like "2026-01-05T14:30:00Z".'
            )
        else call ->> argument
    end::timestamptz;
$$;

grant execute on function
earmark_private.bad_json, earmark_private.json_text, earmark_private.json_number, earmark_private.json_integer,
earmark_private.json_time, earmark_private.is_bulky, earmark_private.shown_json
to earmark_client, earmark_cashier, earmark_feed, earmark_venue;
