-- Reading one step of a definition.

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

create or replace function earmark_private.flag_field(place text, step jsonb, field text)
returns boolean language plpgsql stable as $$
begin
    if jsonb_typeof(step -> field) <> 'boolean' then
        perform earmark_private.invalid(
            place || '.' || field, 'true or false', (step -> field)::text, 'Use no quotes.'
        );
    end if;
    return coalesce((step -> field)::boolean, false);
end;
$$;

create or replace function earmark_private.count_field(place text, step jsonb, field text, most integer)
returns integer language plpgsql stable as $$
begin
    if not jsonb_path_exists(
        step -> field, 'strict $ ? (@ >= 1 && @ <= $most && @.floor() == @)', jsonb_build_object('most', most)
    ) then
        perform earmark_private.invalid(
            place || '.' || field, 'a whole number from 1 to ' || most, (step -> field)::text,
            'Leave it out for the default.'
        );
    end if;
    return (step -> field)::integer;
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

create or replace function earmark_private.check_keys(place text, given jsonb, allowed text[], hint text)
returns void language plpgsql stable as $$
begin
    if jsonb_typeof(given) <> 'object' then
        perform earmark_private.invalid(place, 'an object', given::text, hint);
    end if;
    perform earmark_private.invalid(
        'each key of ' || place, 'one of ' || array_to_string(allowed, ', '), earmark_private.quoted(k), hint
    )
    from jsonb_object_keys(given - allowed) as k;
end;
$$;

create or replace function earmark_private.checked_retry(place text, given jsonb)
returns earmark_private.retry_policy language plpgsql stable as $$
declare
    policy earmark_private.retry_policy;
begin
    perform earmark_private.check_keys(
        place, given, '{first,factor,longest,limit}', 'For example: {"first": "1 second", "factor": 2}.'
    );
    given := '{"first": "1 second", "factor": 2}' || given;
    if not given @? 'strict $.factor ? (@ >= 1 && @ <= 100)' then
        perform earmark_private.invalid(
            place || '.factor', 'a number from 1 to 100', (given -> 'factor')::text, 'Leave it out for 2.'
        );
    end if;
    policy.first := earmark_private.checked_timeout(place || '.first', given -> 'first');
    policy.factor := (given -> 'factor')::float8;
    policy.longest := case
        when given ? 'longest' then earmark_private.checked_timeout(place || '.longest', given -> 'longest')
        else greatest(policy.first, '5 minutes')
    end;
    policy.deliveries := earmark_private.count_field(place, given, 'limit', 1000000);
    if policy.longest < policy.first then
        perform earmark_private.invalid(
            place || '.longest', 'at least as long as first', (given -> 'longest')::text, 'Or leave it out.'
        );
    end if;
    return policy;
end;
$$;

create or replace function earmark_private.sort_of_step(given jsonb)
returns text language sql stable as $$
    -- Null for a message to a participant.
    select case
        when given ?| '{sleep,sleep_until}' then 'timer'
        when given ? 'signal' then 'signal'
        else (
            select 'order' from earmark_private.channels as c
            where c.channel = given ->> 'channel' collate "C" and c.kind = 'orders'
        )
    end;
$$;

create or replace function earmark_private.check_keys_of_step(place text, given jsonb, sort text)
returns void language plpgsql stable as $$
declare
    sending constant text[] := array['channel', 'compensation', 'with'];
    waiting constant text[] := array['timeout', 'on_timeout'];
    retrying constant text[] := array['max_attempts', 'retry'];
    fanning_out constant text[] := array['for_each', 'max_parallel'];
begin
    -- A key that would have no effect is refused, so that nobody relies on it.
    perform earmark_private.check_keys(
        place, given,
        array['name', 'pivot', 'when', 'require'] || case
            when sort = 'timer' then array['sleep', 'sleep_until']
            when sort = 'signal' and given ? 'compensation' then array['signal'] || waiting || sending || retrying
            when sort = 'signal' then array['signal', 'compensation'] || waiting
            when sort = 'order' then sending || waiting || fanning_out
            else sending || waiting || retrying || fanning_out || array['sleep', 'sleep_until', 'signal']
        end,
        case sort
            when 'timer' then 'A timer sends nothing.'
            when 'signal' then 'A signal sends nothing but its compensation, if it has one.'
            when 'order' then 'Only an operator retries an order.'
            else 'Check its spelling.'
        end
    );
    perform earmark_private.invalid(place || '.' || rule.key, rule.must_be, (given -> rule.key)::text, rule.hint)
    from (
        values
        (given ? 'sleep', 'sleep_until', 'left out beside sleep', 'A timer has one or the other.'),
        (given ? 'when', 'require', 'left out beside when', 'Join the two with && in require.'),
        (not given ? 'for_each', 'max_parallel', 'left out without for_each', 'It limits the items under way.'),
        (given @> '{"pivot": true}', 'for_each', 'left out of the pivot', 'Put the pivot before it, or after it.')
    ) as rule (applies, key, must_be, hint)
    where rule.applies and given ? rule.key;
end;
$$;

create or replace function earmark_private.with_paths(place text, step earmark_private.step, given jsonb)
returns earmark_private.step language plpgsql stable as $$
declare
    roots text[] := array['input', 'results'];
    as_condition constant text := 'For example: $.input.amount > 100, or $.results.quote.express == true.';
    as_items constant text := 'For example: $.input.lines[*].';
begin
    step.condition := earmark_private.checked_path(
        place || '.when', earmark_private.text_field(place, given, 'when', false), roots, as_condition
    );
    step.requirement := earmark_private.checked_strict_path(
        place || '.require', earmark_private.text_field(place, given, 'require', false), roots, as_condition
    );
    step.sleep_until := earmark_private.checked_strict_path(
        place || '.sleep_until', earmark_private.text_field(place, given, 'sleep_until', false), roots,
        'For example: $.input.at.'
    );
    step.for_each := earmark_private.checked_strict_path(
        place || '.for_each', earmark_private.text_field(place, given, 'for_each', false), roots, as_items
    );
    if step.for_each !~ '[[*]|keyvalue[(]' then
        -- The whole array would be its one item.
        perform earmark_private.invalid(
            place || '.for_each', 'a path that matches each item', (given -> 'for_each')::text, as_items
        );
    elsif step.for_each is not null then
        roots := roots || array['item', 'index'];
    end if;

    if jsonb_typeof(step.arguments) <> 'object' then
        perform earmark_private.invalid(
            place || '.with', 'an object', step.arguments::text, 'For example: {"amount": "$.input.total"}.'
        );
    end if;
    perform earmark_private.checked_path(
        format('%s.with.%s', place, earmark_private.plain_text(a.key, 130)), earmark_private.path_in_argument(a.value),
        roots, 'A string that starts with $. is a path. $.item and $.index need for_each.'
    )
    from jsonb_each(step.arguments) as a;
    return step;
end;
$$;

create or replace function earmark_private.with_timing(place text, step earmark_private.step, given jsonb)
returns earmark_private.step language plpgsql stable as $$
begin
    if given ? 'sleep' then
        step.sleep := earmark_private.checked_timeout(place || '.sleep', given -> 'sleep');
    end if;
    if given ? 'retry' then
        step.retry := earmark_private.checked_retry(place || '.retry', given -> 'retry');
    end if;
    step.timeout := case
        when given ? 'timeout' then earmark_private.checked_timeout(place || '.timeout', given -> 'timeout')
        when step.sort is null then earmark_private.usual_timeout()
    end;
    step.expires := nullif('fail' = earmark_private.checked_keyword(
        place || '.on_timeout', coalesce(earmark_private.text_field(place, given, 'on_timeout', false), 'incident'),
        '{incident,fail}'
    ), false);
    if step.expires and step.timeout is null then
        perform earmark_private.invalid(
            place || '.timeout', 'given with on_timeout', null, 'A signal or an order has none unless you give it.'
        );
    end if;
    step.max_attempts := case
        when step.sort = 'order' then 1
        else coalesce(earmark_private.count_field(place, given, 'max_attempts', 1000000), 5)
    end;
    return step;
end;
$$;

create or replace function earmark_private.checked_step(place text, stage integer, given jsonb)
returns earmark_private.step language plpgsql stable as $$
declare
    step earmark_private.step;
begin
    if jsonb_typeof(given) <> 'object' then
        perform earmark_private.invalid(
            place, 'an object', given::text, 'A group is an array of steps, and holds no other group.'
        );
    end if;
    -- A key that is null is as good as missing, but not among the arguments.
    step.arguments := nullif(given -> 'with', 'null');
    given := jsonb_strip_nulls(given);
    if not earmark_private.flag_field(place, given, 'signal') then
        given := given - 'signal';
    end if;
    step.sort := earmark_private.sort_of_step(given);
    perform earmark_private.check_keys_of_step(place, given, step.sort);

    step.stage := stage;
    step.name := earmark_private.checked_id(place || '.name', earmark_private.text_field(place, given, 'name', true));
    step.compensation := earmark_private.optional_id(
        place || '.compensation', earmark_private.text_field(place, given, 'compensation', false)
    );
    step.channel := earmark_private.text_field(
        place, given, 'channel', required => step.sort is null or step.compensation is not null
    );
    step.pivot := earmark_private.flag_field(place, given, 'pivot');
    step := earmark_private.with_timing(place, earmark_private.with_paths(place, step, given), given);
    if step.for_each is not null then
        step.max_parallel := coalesce(earmark_private.count_field(place, given, 'max_parallel', 10000), 100);
    end if;
    if step.sort = 'order' then
        step.compensation := coalesce(step.compensation, 'cancel ' || step.name);
        perform earmark_private.check_order_step(place, step.arguments);
    end if;
    step.is_elaborate := nullif(
        num_nonnulls(step.sort, step.expires, step.for_each, step.retry, step.arguments, step.requirement) > 0, false
    );
    return step;
end;
$$;
