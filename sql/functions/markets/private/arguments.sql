-- The checks on what a feed gives. Each returns the value as it is stored, or raises MK001.

create or replace function earmark_private.checked_currency(value text)
returns text language sql stable as $$
    select upper(earmark_private.optional_id('currency', btrim(value, e' \t\r\n')) collate "default");
$$;

create or replace function earmark_private.checked_rows(argument text, value jsonb, keys text[])
returns jsonb language plpgsql stable as $$
declare
    expected text := 'objects with just the keys ' || array_to_string(keys, ', ');
    wrong bigint;
begin
    -- A JSON array of objects that have these keys, each with a string or a number. The range keeps out a number such
    -- as 1e-16000, which would be written out in full.
    if jsonb_typeof(value) is distinct from 'array' then
        perform earmark_private.invalid(argument, 'a JSON array', jsonb_typeof(value), 'It holds ' || expected || '.');
    elsif jsonb_array_length(value) > 10000 then
        raise exception '% must have at most 10,000 elements, got %', argument, jsonb_array_length(value)
            using errcode = 'MK006', hint = 'Make several calls, in one transaction if you like.';
    end if;
    select min(e.ordinal) into wrong
    from jsonb_array_elements(value) with ordinality as e (element, ordinal)
    where case
        when jsonb_typeof(e.element) <> 'object' then true
        else not e.element ?& keys or e.element - keys <> '{}' or e.element @? 'strict $.* ? (
            @.type() != "string" && !(@.type() == "number" && @ >= 1e-20 && @ < 1e20)
        )'
    end;
    if wrong is not null then
        perform earmark_private.invalid(
            argument, expected, 'something else as element ' || wrong,
            'Each key takes a string, or a number above 0 and below 10^15. Elements count from 1.'
        );
    end if;
    return value;
end;
$$;

create or replace function earmark_private.time_with_offset(argument text, value text)
returns timestamptz language sql stable as $$
    -- Without an offset the time would be read in the session's zone, which is seldom the market's.
    select case
        when value collate "C" ~ '^\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)? ?(?:Z|[+-]\d\d(?::?\d\d){0,2})$'
            then value::timestamptz
        else earmark_private.invalid(
            argument, 'a time with an offset', earmark_private.quoted(value), 'Such as 2026-03-02T16:00:00-05:00.'
        )::timestamptz
    end;
$$;

create or replace function earmark_private.checked_close_time(as_of timestamptz, clock timestamptz, frozen boolean)
returns timestamptz language plpgsql stable as $$
begin
    -- A backtest loads its whole future.
    return case
        when frozen then earmark_private.optional_time('as_of', as_of)
        else earmark_private.checked_past('as_of', as_of, clock)
    end;
end;
$$;

create or replace function earmark_private.checked_live_time(as_of timestamptz, clock timestamptz)
returns timestamptz language plpgsql stable as $$
begin
    if earmark_private.optional_time('as_of', as_of) > clock + interval '5 minutes' then
        perform earmark_private.invalid(
            'as_of', 'no more than 5 minutes ahead of the clock for a live price', earmark_private.iso(as_of),
            format(
                'The clock reads %s. Check the feed''s time zone: a time without an offset is read in the session''s.',
                earmark_private.iso(clock)
            )
        );
    end if;
    -- The feed's clock may run a little ahead of ours, and its price is still the price now.
    return least(as_of, clock);
end;
$$;
