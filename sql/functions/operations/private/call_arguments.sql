-- A call's arguments, out of its JSON object.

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

create or replace function earmark_private.bad_json(argument text, given jsonb, rule text, hint text)
returns text language plpgsql stable as $$
begin
    return earmark_private.invalid(argument, rule, earmark_private.shown_json(given), hint);
end;
$$;

create or replace function earmark_private.json_text(argument text, given jsonb)
returns text language sql stable as $$
    select case
        when given is null or jsonb_typeof(given) = 'string' then given ->> 0
        when jsonb_typeof(given) = 'boolean' or earmark_private.is_bulky(given)
            then earmark_private.bad_json(argument, given, 'a string', 'Put it in double quotes.')
        else given ->> 0
    end;
$$;

create or replace function earmark_private.json_number(argument text, given jsonb)
returns numeric language sql stable as $$
    select case
        when given is null then null
        when earmark_private.is_bulky(given)
            then earmark_private.bad_json(argument, given, 'a number like 1234.5', 'Numbers are below 10^15.')::numeric
        when jsonb_typeof(given) = 'number' then given::numeric
        when btrim(given ->> 0, '0123456789') in ('', '.') and length(given ->> 0) between 2 and 200
            then (given ->> 0)::numeric  -- the usual forms, spared the regular expression
        when (given ->> 0) collate "C" !~ '^ *[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9][0-9]?[0-9]?)? *$'
            or length(given ->> 0) > 200
            then earmark_private.bad_json(argument, given, 'a number', 'Write it like 1234.5 or "1234.5".')::numeric
        else (given ->> 0)::numeric
    end;
$$;

create or replace function earmark_private.json_integer(argument text, given jsonb)
returns integer language sql stable as $$
    select case
        when earmark_private.is_bulky(given) or (given ->> 0) collate "C" !~ '^ *-?[0-9]{1,9} *$'
            then earmark_private.bad_json(argument, given, 'a whole number', 'Write it like 2 or "2".')
        else given ->> 0
    end::integer;
$$;

create or replace function earmark_private.json_time(argument text, given jsonb)
returns timestamptz language sql stable as $$
    -- A time without an offset would mean what the session's time zone makes of it.
    select case
        when given is null then null
        when earmark_private.is_bulky(given)
            or given ->> 0 not like '____-__-__%:%'
            or right(given ->> 0, 6) <> '+00:00' and right(given ->> 0, 6) collate "C" !~ '([Zz]|[-+][0-9:]+)$'
            then earmark_private.bad_json(
                argument, given, 'an ISO 8601 time with an offset', 'Write it like "2026-01-05T14:30:00Z".'
            )
        else given ->> 0
    end::timestamptz;
$$;

create or replace function earmark_private.json_jsonb(argument text, given jsonb)
returns jsonb language sql immutable as $$
    select nullif(given, 'null');
$$;
