-- The checks on arguments. Each returns the value as it is stored, or raises MK001.

create or replace function earmark_private.plain_text(value text, max_length integer default 1000)
returns text language sql immutable
return regexp_replace(left(value, max_length), '[\x01-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]', ' ', 'g');
comment on function earmark_private.plain_text is
'Text that is safe to show in a terminal, and no longer than it need be.';

create or replace function earmark_private.quoted(value text)
returns text language sql immutable
return coalesce(
    '"' || earmark_private.plain_text(value, 130) || case when length(value) > 130 then '..."' else '"' end, 'NULL'
);

create or replace function earmark_private.invalid(argument text, rule text, shown text, hint text)
returns text language plpgsql stable as $$
begin
    raise exception '% must be %, got %', argument, rule, coalesce(left(shown, 140), 'NULL')
        using errcode = 'MK001', hint = hint;
end;
$$;

create or replace function earmark_private.invalid_id(argument text, value text)
returns text language plpgsql stable as $$
begin
    return earmark_private.invalid(
        argument, '1 to 128 characters with no control character', earmark_private.quoted(value),
        'Ids are compared exactly. Look for an unwanted tab or line end.'
    );
end;
$$;

create or replace function earmark_private.checked_id(argument text, value text)
returns text language sql stable as $$
    select case
        when length(value) between 1 and 128 and value collate "C" !~ '[\x01-\x1f\x7f-\x9f]' then value
        else earmark_private.invalid_id(argument, value)
    end;
$$;

create or replace function earmark_private.optional_id(argument text, value text)
returns text language sql stable as $$
    select case when value is not null then earmark_private.checked_id(argument, value) end;
$$;

create or replace function earmark_private.checked_symbol(value text)
returns text language plpgsql stable as $$
declare
    symbol text := upper(left(btrim(value, e' \t\r\n'), 131) collate "default");  -- cut past the limit
begin
    return earmark_private.checked_id('symbol', symbol);
end;
$$;

create or replace function earmark_private.normal_keyword(argument text, value text, allowed text[])
returns text language plpgsql stable as $$
declare
    keyword text := lower(btrim(value, e' \t\r\n') collate "C");
begin
    if keyword = any(allowed) then
        return keyword;
    end if;
    return earmark_private.invalid(
        argument, 'one of ' || array_to_string(allowed, ', '), earmark_private.quoted(value),
        'Any letter case will do.'
    );
end;
$$;

create or replace function earmark_private.checked_keyword(argument text, value text, allowed text[])
returns text language sql stable as $$
    select case when value = any(allowed) then value else earmark_private.normal_keyword(argument, value, allowed) end;
$$;

create or replace function earmark_private.invalid_number(argument text, value numeric, lower_bound text)
returns numeric language plpgsql stable as $$
begin
    return earmark_private.invalid(
        argument,
        case
            when value is null or value in ('NaN', 'Infinity', '-Infinity') then 'a finite number'
            when value <= 0 then lower_bound
            when value >= 1e15 then 'below 10^15'
            else 'given to at most 18 decimals'
        end,
        value::text,
        'Numbers are finite, below 10^15, and have at most 18 decimals.'
    )::numeric;
end;
$$;

create or replace function earmark_private.checked_positive(argument text, value numeric)
returns numeric language sql stable as $$
    -- NaN sorts above every number, so the upper bound refuses it.
    select case
        when value > 0 and value < 1e15 and min_scale(value) <= 18 then trim_scale(value)
        else earmark_private.invalid_number(argument, value, 'above 0')
    end;
$$;

create or replace function earmark_private.optional_positive(argument text, value numeric)
returns numeric language sql stable as $$
    select case when value is not null then earmark_private.checked_positive(argument, value) end;
$$;

create or replace function earmark_private.checked_non_negative(argument text, value numeric)
returns numeric language sql stable as $$
    select case
        when value >= 0 and value < 1e15 and min_scale(value) <= 18 then trim_scale(value)
        else earmark_private.invalid_number(argument, value, '0 or more')
    end;
$$;

create or replace function earmark_private.checked_signed(argument text, value numeric)
returns numeric language sql stable as $$
    select case
        when abs(value) < 1e15 and min_scale(value) <= 18 then trim_scale(value)
        else earmark_private.invalid_number(
            argument, value, case when value <= -1e15 then 'above -10^15' else 'given to at most 18 decimals' end
        )
    end;
$$;

create or replace function earmark_private.checked_count(argument text, value integer)
returns integer language sql stable as $$
    select case
        when value >= 1 then value
        else earmark_private.invalid(argument, '1 or more', value::text, 'Leave it out for the default.')::integer
    end;
$$;

create or replace function earmark_private.invalid_time(argument text, value timestamptz)
returns timestamptz language plpgsql stable as $$
begin
    if value >= '1000-01-01 00:00+00' and value < '9999-01-01 00:00+00' then
        perform earmark_private.invalid(
            argument, 'no more than a day ahead of the clock', earmark_private.iso(value),
            'It reports the past. Check its time zone and unit, and earmark.clock().'
        );
    end if;
    return earmark_private.invalid(
        argument, 'a finite time between the years 1000 and 9998', value::text, 'Check its unit.'
    )::timestamptz;
end;
$$;

create or replace function earmark_private.optional_time(argument text, value timestamptz)
returns timestamptz language sql stable as $$
    select case
        when value is null or value >= '1000-01-01 00:00+00' and value < '9999-01-01 00:00+00' then value
        else earmark_private.invalid_time(argument, value)
    end;
$$;

create or replace function earmark_private.checked_past(argument text, value timestamptz, clock timestamptz)
returns timestamptz language sql stable as $$
    select case
        when value >= '1000-01-01 00:00+00' and value <= clock + interval '24 hours' then value
        else earmark_private.invalid_time(argument, value)
    end;
$$;

create or replace function earmark_private.checked_duration(argument text, value interval)
returns interval language sql stable as $$
    -- In seconds, because the length of an interval's day depends on the session's time zone.
    select case
        when value > interval '0' and value <= interval '10 years'
            then make_interval(secs => extract(epoch from value))
        else earmark_private.invalid(
            argument, 'above 0 and at most 10 years', value::text, 'Give an interval, such as ''10 seconds''.'
        )::interval
    end;
$$;

create or replace function earmark_private.checked_flag(argument text, value boolean)
returns boolean language sql stable as $$
    select coalesce(value, earmark_private.invalid(argument, 'true or false', null, 'Or leave it out.')::boolean);
$$;

create or replace function earmark_private.checked_note(value text)
returns text language sql stable as $$
    select case
        when btrim(value, e' \t\r\n') <> '' then earmark_private.plain_text(value, 10000)
        else earmark_private.invalid(
            'note', 'some words', earmark_private.quoted(value), 'Say why, for whoever reads the record later.'
        )
    end;
$$;

create or replace function earmark_private.has_more_digits_than(most integer, value jsonb)
returns boolean language plpgsql immutable as $$
declare
    number jsonb;
begin
    -- 0e-16000 is written out with all its zeros. So count a number at a time, and stop at the limit.
    for number in select jsonb_path_query(value, 'strict $.** ? (@.type() == "number")') loop
        most := most - length(number::text);
        exit when most < 0;
    end loop;
    return most < 0;
end;
$$;

create or replace function earmark_private.checked_payload(argument text, value jsonb)
returns jsonb language plpgsql stable as $$
begin
    if value is null then
        perform earmark_private.invalid(argument, 'JSON', null, 'Pass ''{}'' for nothing.');
    elsif pg_column_size(value #> '{}') < 512
        and not value @? 'strict $.** ? (@.type() == "number" && (@.abs() >= 1e20 || @ != 0 && @.abs() < 1e-20))'
    then
        return value;  -- Speed: uncompressed, a level takes 8 bytes, and a number of 12 prints as 17 kB at most.
    elsif value @? 'strict $.**{64} ? (@.type() == "object" || @.type() == "array")' then
        raise exception '% must be at most 64 levels deep, got more', argument
            using errcode = 'MK006', hint = 'Flatten it, or store it elsewhere and pass its key.';
    elsif value @? 'strict $.** ? (@.type() == "number" && @ != 0 && (@.abs() > 1e400 || @.abs() < 1e-400))' then
        -- Before the size: 1e100000 is written out in full.
        raise exception '% must hold no number beyond 1e400 or 1e-400, got one', argument
            using errcode = 'MK006', hint = 'Pass it as a string.';
    elsif value @? 'strict $.** ? (@.type() == "number" && (@.abs() >= 1e20 || @.abs() < 1e-20))'
        and earmark_private.has_more_digits_than(1048576, value)
    then
        raise exception '% must be at most 1 MiB, got more in the digits of its numbers alone', argument
            using errcode = 'MK006', hint = 'Pass them as strings.';
    elsif octet_length(value::text) > 1048576 then
        raise exception '% must be at most 1 MiB, got % bytes', argument, octet_length(value::text)
            using errcode = 'MK006', hint = 'Store it elsewhere and pass its key.';
    end if;
    return value;
end;
$$;

create or replace function earmark_private.id_conflict(argument text, value text, first_use text)
returns void language plpgsql stable as $$
begin
    raise exception '% % was already used with other content', argument, earmark_private.quoted(value)
        using errcode = 'MK003', detail = 'It was first used for ' || first_use || '.',
        hint = 'Repeat the first call exactly, or choose a new id.';
end;
$$;

create or replace function earmark_private.not_found(argument text, value text, hint text)
returns void language plpgsql stable as $$
begin
    perform earmark_private.checked_id(argument, value);
    raise exception '% % does not exist', argument, earmark_private.quoted(value)
        using errcode = 'MK002', hint = hint;
end;
$$;

-- batch() runs as its caller, and words its refusals with these.
grant execute on function
earmark_private.plain_text, earmark_private.quoted, earmark_private.invalid
to earmark_reader, earmark_feed, earmark_worker;
