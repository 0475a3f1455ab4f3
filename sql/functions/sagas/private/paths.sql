-- The jsonpaths of a step: checked when it is defined, and read when it is reached. `when` is lax. All others are
-- strict: what cannot be read raises a data_exception, from which begin_step makes the incident bad_step.

create or replace function earmark_private.checked_path(argument text, value text, roots text[], hint text)
returns text language plpgsql stable as $$
declare
    path text;
begin
    -- The path as the server writes it, in which every key and variable is quoted.
    begin
        path := value::jsonpath::text;
    exception when syntax_error or data_exception or feature_not_supported or program_limit_exceeded
        or statement_too_complex then
        perform earmark_private.invalid(argument, 'a jsonpath', earmark_private.quoted(value), sqlerrm || '. ' || hint);
    end;
    if exists (
        select from regexp_matches(path, e'([$][.]?)?"((?:[^"\\\\]|\\\\.)*)"', 'g') as quoted (parts)
        where quoted.parts[1] is not null and quoted.parts[2] <> all(roots)
    ) then
        perform earmark_private.invalid(
            argument, 'a condition on, or a path in, $.' || array_to_string(roots, ' or $.'),
            earmark_private.quoted(value), hint
        );
    end if;
    return path;
end;
$$;

create or replace function earmark_private.checked_strict_path(argument text, value text, roots text[], hint text)
returns text language plpgsql stable as $$
begin
    if value ~ '^\s*lax\M' then
        perform earmark_private.invalid(argument, 'a strict path', earmark_private.quoted(value), 'Leave out "lax".');
    end if;
    return regexp_replace(earmark_private.checked_path(argument, value, roots, hint), '^(strict )?', 'strict ');
end;
$$;

create or replace function earmark_private.ends_in_filter(path text)
returns boolean language sql immutable as $$
    select path ~ '^(strict )?[$].*[?][(].*[)]$';
$$;

create or replace function earmark_private.condition_holds(condition text, facts jsonb)
returns boolean language plpgsql stable as $$
begin
    -- A filter holds if it keeps something. Any other path holds if one of its values is neither false nor null.
    return exists (
        select from jsonb_path_query(facts, condition::jsonpath, facts, silent => true) as kept (value)
        where kept.value not in ('false', 'null') or earmark_private.ends_in_filter(condition)
    );
exception when feature_not_supported or data_exception then
    -- Such as a time with a zone compared to one without. To raise would refuse the previous step's answer.
    return false;
end;
$$;

create or replace function earmark_private.unreadable(why text)
returns jsonb language plpgsql stable as $$
begin
    raise data_exception using message = why;
end;
$$;

create or replace function earmark_private.keeping_the_unknown(path text)
returns jsonpath language plpgsql immutable as $$
declare
    token text;
    closers text[] := array[]::text[];
    rewritten text := '';
begin
    -- The same path, but each filter keeps what its condition cannot judge. "?(c)" becomes "?(not surely not c)".
    for token in select t[1] from regexp_matches(path, e'"(?:[^"\\\\]|\\\\.)*"|[?][(]|.', 'g') as t loop
        if token = '?(' then
            token := '?(!(exists(@?(!(';
            closers := ')))))'::text || closers;
        elsif token = '(' then
            closers := ')'::text || closers;
        elsif token = ')' then
            token := closers[1];
            closers := closers[2:];
        end if;
        rewritten := rewritten || token;
    end loop;
    return rewritten::jsonpath;
end;
$$;

create or replace function earmark_private.with_nulls_as_objects(value jsonb)
returns jsonb language plpgsql immutable as $$
declare
    marked text;
begin
    if not value @? 'strict $.** ? (@.type() == "null")' then
        return value;
    end if;
    -- A mark goes after each string, and in the place of each null. JSON's text has no control character of its own.
    marked := regexp_replace(value::text, e'("(?:[^"\\\\]|\\\\.)*")|null', e'\\1\x01', 'g');
    return replace(replace(marked, e'"\x01', '"'), e'\x01', '{"": null}')::jsonb;
end;
$$;

create or replace function earmark_private.with_null_tests_on_objects(path text)
returns text language sql immutable as $$
    -- The same path, for what with_nulls_as_objects returns. There only an object that stands for a null holds one.
    select string_agg(
        case t.token[1]
            when ' == null' then '.**{0 to 1} == null'
            when ' != null' then '?(!(@.**{0 to 1} == null)) != null'
            else t.token[1]
        end,
        '' order by t.place
    )
    from regexp_matches(path, e'"(?:[^"\\\\]|\\\\.)*"|(?<=[]"@]) [!=]= null|.', 'g')
        with ordinality as t (token, place);
$$;

create or replace function earmark_private.expects_null_anywhere(path text)
returns boolean language sql immutable as $$
    -- In a key or a string it is only a word, unless type() can give it.
    select regexp_replace(path, e'"(?:[^"\\\\]|\\\\.)*"|(?<=[]"@]) [!=]= null', '', 'g') ~ 'null'
        or path ~ '[.]type[(]' and path ~ '\mnull\M"';
$$;

create or replace function earmark_private.without_pair_ids(matches jsonb)
returns jsonb language sql immutable as $$
    -- The id that keyvalue() gives a pair is a place in the stored JSON, which with_nulls_as_objects moves.
    select regexp_replace(matches::text, '[{]"id": [0-9]+, "key": ', '{"key": ', 'g')::jsonb;
$$;

create or replace function earmark_private.strict_matches(path text, facts jsonb)
returns jsonb language plpgsql stable as $$
declare
    matches jsonb := jsonb_path_query_array(facts, path::jsonpath, facts);
    expected jsonb := matches;
    second_reading jsonb;
begin
    -- Even in strict mode, a filter drops what it cannot judge, and "null > 1000" is plain false. So a path that
    -- compares is read again with both made to show, and must match the same. "== null" and "!= null" after a
    -- value mean what they did. A path that speaks of null in another way expects it anywhere.
    if path !~ '[<>=]|[?][(]' then
        return matches;
    elsif not earmark_private.expects_null_anywhere(path) then
        path := earmark_private.with_null_tests_on_objects(path);
        facts := earmark_private.with_nulls_as_objects(facts);
        expected := earmark_private.with_nulls_as_objects(matches);
    end if;
    second_reading := jsonb_path_query_array(facts, earmark_private.keeping_the_unknown(path), facts);
    if second_reading <> expected
        and earmark_private.without_pair_ids(second_reading) <> earmark_private.without_pair_ids(expected)
    then
        perform earmark_private.unreadable('a value that it compares is missing, null or of another type');
    end if;
    return matches;
end;
$$;

create or replace function earmark_private.only_match(path text, facts jsonb)
returns jsonb language plpgsql stable as $$
declare
    matches jsonb := earmark_private.strict_matches(path, facts);
begin
    if jsonb_array_length(matches) <> 1 then
        perform earmark_private.unreadable(
            format('%s must match one value, and matches %s', path, jsonb_array_length(matches))
        );
    end if;
    return matches -> 0;
end;
$$;

create or replace function earmark_private.requirement_holds(requirement text, facts jsonb)
returns boolean language plpgsql stable as $$
declare
    matches jsonb := earmark_private.strict_matches(requirement, facts);
begin
    if earmark_private.ends_in_filter(requirement) then
        return matches <> '[]';
    elsif matches @> '[null]' then
        perform earmark_private.unreadable('it is neither true nor false');
    end if;
    return exists (select from jsonb_array_elements(matches) as m where m <> 'false');
end;
$$;

create or replace function earmark_private.time_at(path text, facts jsonb)
returns timestamptz language plpgsql stable as $$
declare
    given text := earmark_private.only_match(path, facts) #>> '{}';
begin
    -- A time without an offset would mean what the session's time zone makes of it.
    if (given collate "C" ~ '^\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d([.]\d+)?)?(Z|[-+]\d\d(:?\d\d)?)$') is not true then
        perform earmark_private.unreadable('it is no ISO 8601 time with an offset, such as "2026-01-05T14:30:00Z"');
    elsif given::timestamptz >= '9999-01-01 00:00+00' then
        -- In some time zone it may be in the year 10000, and a client that cannot read one row can list no sagas.
        perform earmark_private.unreadable('it must be before the year 9999');
    end if;
    return given::timestamptz;
end;
$$;

create or replace function earmark_private.path_in_argument(value jsonb)
returns text language sql immutable as $$
    -- Null if this value of a step's `with` stands for itself.
    select case when jsonb_typeof(value) = 'string' and value #>> '{}' ^@ '$.' then value #>> '{}' end;
$$;

create or replace function earmark_private.filled_in(arguments jsonb, facts jsonb)
returns jsonb language plpgsql stable as $$
begin
    return (
        select coalesce(jsonb_object_agg(a.key, case
            when p.path is null then a.value
            else earmark_private.only_match('strict ' || p.path::jsonpath::text, facts)
        end), '{}')
        from jsonb_each(arguments) as a
        cross join earmark_private.path_in_argument(a.value) as p (path)
    );
end;
$$;

create or replace function earmark_private.why_unreadable(code text, message text)
returns text language sql immutable as $$
    -- Every reader sees an incident, and the server's other messages may quote a value.
    select case
        when code in ('22000', '22033', '22039', '2203A', '2203C') then earmark_private.plain_text(message)
        else 'a value has the wrong type or form'
    end;
$$;
