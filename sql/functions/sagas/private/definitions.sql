-- Reading a definition. All that can be wrong with it is found here, not while a saga runs.

create or replace function earmark_private.text_field(place text, step jsonb, field text, required boolean)
returns text language plpgsql stable as $$
begin
    if jsonb_typeof(step -> field) = 'string' or not required and not step ? field then
        return step ->> field;
    end if;
    return earmark_private.invalid(
        place || '.' || field, 'a string', (step -> field)::text, 'Each step needs a name and a channel.'
    );
end;
$$;

create or replace function earmark_private.checked_participant(argument text, channel text)
returns text language plpgsql stable as $$
begin
    if (earmark_private.load_channel(argument, channel)).kind <> 'participant' then
        perform earmark_private.invalid(
            argument, 'a participant', earmark_private.quoted(channel), 'earmark.channels shows each one''s kind.'
        );
    end if;
    return channel;
end;
$$;

create or replace function earmark_private.checked_condition(argument text, value text)
returns text language plpgsql stable as $$
declare
    hint text := 'For example: $.input.amount > 100, or $.results.quote.express == true.';
    condition text;
begin
    -- The condition as the server writes it, in which every key and variable is quoted.
    begin
        condition := value::jsonpath::text;
    exception when syntax_error or data_exception or feature_not_supported or program_limit_exceeded
        or statement_too_complex then
        perform earmark_private.invalid(argument, 'a jsonpath', earmark_private.quoted(value), sqlerrm || '. ' || hint);
    end;
    if exists (
        select from regexp_matches(condition, e'([$][.]?)?"((?:[^"\\\\]|\\\\.)*)"', 'g') as quoted (parts)
        where quoted.parts[1] is not null and quoted.parts[2] not in ('input', 'results')
    ) then
        perform earmark_private.invalid(
            argument, 'a condition on $.input and $.results', earmark_private.quoted(value), hint
        );
    end if;
    return condition;
end;
$$;

create or replace function earmark_private.checked_timeout(argument text, value jsonb)
returns interval language plpgsql stable set intervalstyle = 'postgres' as $$
begin
    -- A JSON number is seconds, as it is to the server.
    return earmark_private.checked_duration(argument, (value #>> '{}')::interval);
exception when data_exception then
    return earmark_private.invalid(
        argument, 'an interval', earmark_private.plain_text(value::text), 'For example: "30 seconds".'
    )::interval;
end;
$$;

create or replace function earmark_private.checked_step(place text, stage integer, given jsonb)
returns earmark_private.step language plpgsql stable as $$
declare
    fields text[] := array['name', 'channel', 'compensation', 'pivot', 'when', 'timeout', 'max_attempts'];
    step earmark_private.step;
begin
    if jsonb_typeof(given) <> 'object' then
        perform earmark_private.invalid(
            place, 'an object', given::text, 'A group is an array of steps, and holds no other group.'
        );
    end if;
    perform earmark_private.invalid(
        'each key of ' || place, 'one of ' || array_to_string(fields, ', '), earmark_private.quoted(k),
        'Check its spelling.'
    )
    from jsonb_object_keys(given - fields) as k;

    given := '{"pivot": false, "timeout": "5 minutes", "max_attempts": 5}' || jsonb_strip_nulls(given);
    if jsonb_typeof(given -> 'pivot') <> 'boolean' then
        perform earmark_private.invalid(place || '.pivot', 'true or false', (given -> 'pivot')::text, 'Use no quotes.');
    elsif not given @? 'strict $.max_attempts ? (@ >= 1 && @ <= 1000000 && @.floor() == @)' then
        perform earmark_private.invalid(
            place || '.max_attempts', 'a whole number from 1 to 1000000', (given -> 'max_attempts')::text,
            'Leave it out for 5.'
        );
    end if;

    step.stage := stage;
    step.name := earmark_private.checked_id(place || '.name', earmark_private.text_field(place, given, 'name', true));
    step.channel := earmark_private.text_field(place, given, 'channel', true);
    step.compensation := earmark_private.optional_id(
        place || '.compensation', earmark_private.text_field(place, given, 'compensation', false)
    );
    step.pivot := (given -> 'pivot')::boolean;
    step.condition := earmark_private.checked_condition(
        place || '.when', earmark_private.text_field(place, given, 'when', false)
    );
    step.timeout := earmark_private.checked_timeout(place || '.timeout', given -> 'timeout');
    step.max_attempts := (given -> 'max_attempts')::integer;
    return step;
end;
$$;

create or replace function earmark_private.check_steps_together(steps earmark_private.step[])
returns void language plpgsql stable as $$
begin
    -- The rules that span steps.
    perform earmark_private.invalid(
        'each name in steps', 'used once', earmark_private.quoted(s.name) || ' again', 'Results go by the name.'
    )
    from unnest(steps) as s group by s.name having count(*) > 1;

    perform earmark_private.invalid(
        'a compensation in steps', 'named unlike every step', earmark_private.quoted(s.compensation),
        'A participant tells them apart by the name.'
    )
    from unnest(steps) as s where s.compensation in (select other.name from unnest(steps) as other);

    perform earmark_private.invalid(
        'the pivot in steps', 'one step at most', string_agg(earmark_private.quoted(s.name), ' and '),
        'Mark the first step that cannot be undone.'
    )
    from unnest(steps) as s where s.pivot having count(*) > 1;

    -- A misspelt name would be a missing key, and the step would silently never run.
    perform earmark_private.invalid(
        format('each result in step %s''s when', earmark_private.quoted(s.name)), 'that of an earlier step',
        earmark_private.quoted(named.step), 'Check its spelling. A group''s steps have no results until all are sent.'
    )
    from unnest(steps) as s
    cross join regexp_matches(s.condition, e'[$][.]?"results"[.]("(?:[^"\\\\]|\\\\.)*")', 'g') as m (parts)
    cross join lateral (select m.parts[1]::jsonb #>> '{}') as named (step)
    where not exists (select from unnest(steps) as other where other.name = named.step and other.stage < s.stage);
end;
$$;

create or replace function earmark_private.checked_steps(source jsonb)
returns earmark_private.step[] language plpgsql stable as $$
declare
    steps earmark_private.step[];
    stage jsonb;
    grouped boolean;
    place text;
begin
    -- The steps in a row, groups opened out.
    if jsonb_typeof(earmark_private.checked_payload('steps', source)) <> 'array' or source = '[]' then
        perform earmark_private.invalid(
            'steps', 'an array of one step or more', source::text, 'For example: [{"name": "pay", "channel": "bank"}].'
        );
    elsif jsonb_array_length(jsonb_path_query_array(source, '$[*][*]')) > 1000 then
        raise exception 'steps must be at most 1,000, got more'
            using errcode = 'MK006', hint = 'Let a step start another saga.';
    end if;

    for number in 0..jsonb_array_length(source) - 1 loop
        stage := source -> number;
        grouped := jsonb_typeof(stage) = 'array';
        if stage = '[]' then
            perform earmark_private.invalid(format('steps[%s]', number), 'one step or more', '[]', 'Leave it out.');
        end if;
        stage := case when grouped then stage else jsonb_build_array(stage) end;
        for member in 0..jsonb_array_length(stage) - 1 loop
            place := format(case when grouped then 'steps[%s][%s]' else 'steps[%s]' end, number, member);
            steps := steps || earmark_private.checked_step(place, number, stage -> member);
            if grouped and (steps[cardinality(steps)]).pivot then
                perform earmark_private.invalid(
                    place || '.pivot', 'false in a group', 'true', 'Put the pivot before the group, or after it.'
                );
            end if;
        end loop;
    end loop;
    perform earmark_private.check_steps_together(steps);
    return steps;
end;
$$;

create or replace function earmark_private.newest_definition(name text)
returns earmark_private.saga_definitions language plpgsql stable as $$
#variable_conflict use_variable
declare
    definition earmark_private.saga_definitions;
begin
    select * into definition
    from earmark_private.saga_definitions as d
    where d.name = name collate "C"
    order by d.version desc
    limit 1;
    return definition;
end;
$$;

create or replace function earmark_private.definition_of(saga earmark_private.sagas)
returns earmark_private.saga_definitions language plpgsql stable as $$
declare
    definition earmark_private.saga_definitions;
begin
    select * into definition
    from earmark_private.saga_definitions as d
    where d.name = saga.name and d.version = saga.definition_version;
    return definition;
end;
$$;

create or replace function earmark_private.saga_using(channel text)
returns text language sql stable as $$
    -- A saga that may yet send to the channel, or null.
    select min(d.name)
    from earmark_private.saga_definitions as d
    where exists (select from unnest(d.steps) as s where s.channel = saga_using.channel)
        and (
            d.version = (earmark_private.newest_definition(d.name)).version
            or (d.name, d.version) in (
                select s.name, s.definition_version from earmark_private.sagas as s where s.finished_at is null
            )
        );
$$;
