-- Reading a definition. All that can be wrong with it is found here, not while a saga runs.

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

    perform earmark_private.invalid(
        format('step %s''s on_timeout', earmark_private.quoted(s.name)), 'left out from the pivot on', '"fail"',
        'By then the saga cannot turn back.'
    )
    from unnest(steps) as s where s.expires and s.stage >= (select min(p.stage) from unnest(steps) as p where p.pivot);

    -- An item goes by its step's name and "[index]", which must be a name of its own that an inbox takes.
    perform earmark_private.invalid(
        'the name of a step with for_each', 'at most 122 characters', earmark_private.quoted(s.name), 'Shorten it.'
    )
    from unnest(steps) as s where s.for_each is not null and length(s.name) > 122;

    perform earmark_private.invalid(
        'each name in steps', 'unlike the name of an item', earmark_private.quoted(n.name), 'Leave out the brackets.'
    )
    from unnest(steps) as s
    cross join unnest(array[s.name, s.compensation]) as n (name)
    where substring(n.name from '^(.*)\[\d+\]$')
        in (select o.name from unnest(steps) as o where o.for_each is not null);

    -- A misspelt name would be a missing key, and with `when` the step would silently never run.
    perform earmark_private.invalid(
        format('each result in step %s''s %s', earmark_private.quoted(s.name), p.key), 'that of an earlier step',
        earmark_private.quoted(named.step), 'Check its spelling. A group''s steps have no results until all are sent.'
    )
    from unnest(steps) as s
    cross join lateral (
        values ('when', s.condition), ('require', s.requirement), ('for_each', s.for_each),
            ('sleep_until', s.sleep_until)
        union all
        select 'with', earmark_private.path_in_argument(a.value)::jsonpath::text from jsonb_each(s.arguments) as a
    ) as p (key, path)
    cross join regexp_matches(p.path, e'[$][.]?"results"[.]("(?:[^"\\\\]|\\\\.)*")', 'g') as m (parts)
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

create or replace function earmark_private.check_channels_of(steps earmark_private.step[])
returns void language plpgsql stable as $$
begin
    -- The channels are locked.
    perform earmark_private.invalid(
        named.argument, case when s.sort = 'order' then 'of kind orders' else 'a participant' end,
        earmark_private.quoted(s.channel), 'earmark.channels shows each one''s kind.'
    )
    from unnest(steps) as s
    cross join format('step %s''s channel', earmark_private.quoted(s.name)) as named (argument)
    where case
        when s.channel is not null then (earmark_private.load_channel(named.argument, s.channel)).kind
            <> case when s.sort = 'order' then 'orders' else 'participant' end
    end;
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
