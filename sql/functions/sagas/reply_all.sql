create or replace function earmark_private.checked_replies(replies jsonb)
returns earmark_private.reply[] language plpgsql stable as $$
declare
    fields text[] := array['message_id', 'outcome', 'result', 'error', 'fenced'];
    hint text := 'Write [{"message_id": "...", "outcome": "succeeded", "result": {}, "error": null}].';
begin
    -- Checks the list's form. What each reply says is checked in its turn.
    if jsonb_typeof(replies) is distinct from 'array' then
        perform earmark_private.invalid('replies', 'a JSON array', jsonb_typeof(replies), hint);
    elsif jsonb_array_length(replies) > 1000 then
        raise exception 'replies must hold at most 1000 replies, got %', jsonb_array_length(replies)
            using errcode = 'MK006', hint = 'Send them in several calls.';
    end if;
    perform case
        when jsonb_typeof(r) <> 'object' then earmark_private.invalid('each reply', 'an object', jsonb_typeof(r), hint)
        when r - fields <> '{}' then earmark_private.invalid(
            'each key of a reply', 'one of ' || array_to_string(fields, ', '),
            earmark_private.quoted((select min(k) from jsonb_object_keys(r - fields) as k)), hint
        )
        when jsonb_typeof(r -> 'fenced') not in ('boolean', 'null')
            then earmark_private.invalid('fenced', 'true or false', 'a JSON ' || jsonb_typeof(r -> 'fenced'), hint)
    end
    from jsonb_array_elements(replies) as r;

    return array(
        select (r.message_id, r.outcome, r.result, r.error, o.saga_id, r.fenced)::earmark_private.reply
        from jsonb_to_recordset(replies) as r (message_id uuid, outcome text, result jsonb, error text, fenced boolean)
        cross join earmark_private.saga_of(r.message_id) as o
    );
exception when invalid_text_representation then
    raise exception 'each message_id must be a uuid: %', earmark_private.plain_text(sqlerrm, 200)
        using errcode = 'MK001', hint = 'Pass the one from claim_messages.';
end;
$$;

create or replace function earmark_private.catch_up_with(
    context earmark_private.config, replies earmark_private.reply[]
)
returns void language plpgsql as $$
begin
    perform earmark_private.catch_up(context, earmark_private.load_saga(r.saga_id)) from unnest(replies) as r;
end;
$$;

create or replace function earmark_private.take_replies(
    context earmark_private.config, replies earmark_private.reply[], any_is_elaborate boolean
)
returns text[] language plpgsql as $$
declare
    given record;
    saga earmark_private.sagas;
    definition earmark_private.saga_definitions;
    change earmark_private.saga_change;
    changes earmark_private.saga_change[] := array[]::earmark_private.saga_change[];
    unwritten_bytes integer := 0;
    outcomes text[];
begin
    -- Loads, decides and writes a set of replies, each to another locked saga.
    if any_is_elaborate then
        perform earmark_private.catch_up_with(context, replies);
    end if;
    for given in
        select
            r.*,
            (select m from earmark_private.messages as m where m.message_id = r.message_id) as message,
            (select s from earmark_private.sagas as s where s.saga_id = r.saga_id) as saga
        from unnest(replies) as r
    loop
        saga := given.saga;
        if (definition.name, definition.version) is distinct from (saga.name, saga.definition_version) then
            definition := earmark_private.definition_of(saga);
        end if;
        change := earmark_private.decide_reply(
            saga, definition, given.message, context.clock, given.message_id, given.outcome, given.result,
            given.error, given.fenced
        );
        changes := changes || change;
        outcomes := outcomes || change.outcome;

        -- Inputs and results may be large, and an array holds 1 GB at most.
        unwritten_bytes := unwritten_bytes + case
            when saga.is_elaborate then pg_column_size(changes[cardinality(changes)])
            else pg_column_size(given.saga) + coalesce(pg_column_size(given.result), 0)
        end;
        if unwritten_bytes > 4 * 1048576 then
            perform earmark_private.write_sagas(context, changes);
            changes := '{}';
            unwritten_bytes := 0;
        end if;
    end loop;
    perform earmark_private.write_sagas(context, changes);
    if any_is_elaborate then
        perform earmark_private.catch_up_with(context, replies);
    end if;
    return outcomes;
end;
$$;

create or replace function earmark.reply_all(replies jsonb)
returns setof text language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    list earmark_private.reply[] := earmark_private.checked_replies(replies);
    saga_ids text[] := array(select r.saga_id from unnest(list) as r);
    context earmark_private.config;
    saga_count integer;
    any_is_elaborate boolean;
    first integer := 1;
    outcomes text[];
begin
    select count(*), bool_or(locked.is_elaborate) into saga_count, any_is_elaborate
    from (
        select s.is_elaborate from earmark_private.sagas as s where s.saga_id = any(saga_ids)
        order by s.saga_id for update
    ) as locked;
    context := earmark_private.context();
    if any_is_elaborate or context.has_channel_roles then
        perform earmark_private.check_may_reply(context, r.message_id) from unnest(list) as r;
    end if;
    if saga_count = cardinality(list) then
        return query select unnest(earmark_private.take_replies(context, list, any_is_elaborate));
        return;
    end if;

    -- A decision may read its saga's stored rows, so a saga's second reply begins a new set.
    for place in 1..cardinality(list) loop
        if place = cardinality(list) or array_position(saga_ids, saga_ids[place + 1], first) <= place then
            outcomes := outcomes || earmark_private.take_replies(context, list[first:place], any_is_elaborate);
            first := place + 1;
        end if;
    end loop;
    return query select unnest(outcomes);
end;
$$;

comment on function earmark.reply_all is
'Gives up to 1,000 replies, each an object of reply''s arguments in which null means the default. It ends as the '
'single calls would in the same order, and returns a row for each: applied, duplicate or held. If one would '
'raise, it raises, and none counts.';
grant execute on function earmark.reply_all to earmark_worker;
