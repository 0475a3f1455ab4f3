-- The items of a step with for_each. Each has a progress of its own, and no decision reads more than a few of them,
-- except those that begin the step, end it, or turn the saga back.

create or replace function earmark_private.read_items(
    step earmark_private.step, item earmark_private.saga_tasks, facts jsonb
)
returns earmark_private.saga_tasks[] language plpgsql stable as $$
declare
    matches jsonb := earmark_private.strict_matches(step.for_each, facts);
    of_each jsonb := (
        select jsonb_object_agg(a.key, a.value) from jsonb_each(step.arguments) as a
        where earmark_private.path_in_argument(a.value) ~ '\m(item|index)\M'
    );
    of_all jsonb;
    bytes bigint := 0;
    items earmark_private.saga_tasks[] := array[]::earmark_private.saga_tasks[];
begin
    if matches = '[]' then
        return items;
    elsif jsonb_array_length(matches) > 10000 then
        perform earmark_private.unreadable(format('it has %s items, and may have 10,000', jsonb_array_length(matches)));
    end if;
    -- Speed: the input and the results are not copied for each item, unless a path needs both them and the item.
    of_all := earmark_private.filled_in(step.arguments - array(select jsonb_object_keys(of_each)), facts);
    if of_each::text !~ '\m(input|results)\M' then
        facts := '{}';
    end if;

    for place in 0..jsonb_array_length(matches) - 1 loop
        item.item_index := place;
        item.task := format('%s[%s]', step.name, place);
        item.progress := case when place < step.max_parallel then 'sent' else 'pending' end;
        item.fields := jsonb_build_object('item', matches -> place, 'index', place);
        if step.arguments is not null then
            item.fields := item.fields || jsonb_build_object('with', case
                when of_each is null then of_all
                else of_all || earmark_private.filled_in(of_each, facts || item.fields)
            end);
        end if;
        bytes := bytes + pg_column_size(earmark_private.bounded_fields(item.fields));
        if bytes > 32 * 1048576 then
            perform earmark_private.unreadable('its items and their arguments must be at most 32 MiB in all');
        end if;
        items := items || item;
    end loop;
    return items;
end;
$$;

create or replace function earmark_private.items_that_are(saga_id text, step text, progress text)
returns setof earmark_private.saga_tasks language sql stable as $$
    select * from earmark_private.saga_tasks as t
    where t.saga_id = items_that_are.saga_id collate "C" and t.step = items_that_are.step collate "C"
        and t.progress = items_that_are.progress collate "C";
$$;

create or replace function earmark_private.has_items(saga earmark_private.sagas, step earmark_private.step)
returns boolean language sql stable as $$
    -- False if an operator skipped it as a bad step.
    select (earmark_private.load_task(saga, step, (step).name || '[0]')).item_index is not null;
$$;

create or replace function earmark_private.last_item_to_undo(
    saga earmark_private.sagas, step earmark_private.step, unwritten earmark_private.saga_tasks[]
)
returns earmark_private.saga_tasks language plpgsql stable as $$
declare
    to_undo constant text[] := array['succeeded', 'unknown'];
    changed text[] := array(select u.task from unnest(unwritten) as u);
    last earmark_private.saga_tasks;
begin
    select * into last
    from (
        select stored.*
        from unnest(to_undo) as progress
        cross join lateral (
            select * from earmark_private.items_that_are(saga.saga_id, step.name, progress) as i
            where i.task <> all(changed)
            order by i.item_index desc
            limit 1
        ) as stored
        union all
        select * from unnest(unwritten) as u where u.step = step.name and u.progress = any(to_undo)
    ) as candidate
    order by candidate.item_index desc
    limit 1;
    return last;
end;
$$;

create or replace function earmark_private.gather_items(
    change earmark_private.saga_change, saga earmark_private.sagas, steps earmark_private.step[], place integer,
    last earmark_private.saga_tasks, clock timestamptz
)
returns earmark_private.saga_change language plpgsql as $$
declare
    gathered earmark_private.saga_history := earmark_private.history_of_step(saga, steps[place], clock, 'succeeded');
begin
    -- The last item has succeeded, and with it the step. Its result's bytes have been counted item by item.
    gathered.gathers_items := true;
    gathered.result := (
        select jsonb_agg(done.result order by done.item_index)
        from (
            select i.item_index, i.result from earmark_private.items_that_are(saga.saga_id, last.step, 'succeeded') as i
            union all
            select last.item_index, last.result
        ) as done
    );
    saga.result_count := saga.result_count + 1;
    gathered.result_number := saga.result_count;
    saga.progress[place] := 'succeeded';
    change.ended := change.ended || gathered;
    return earmark_private.go_forward(change, saga, steps, clock);
end;
$$;

create or replace function earmark_private.take_success_of_item(
    change earmark_private.saga_change, saga earmark_private.sagas, steps earmark_private.step[], place integer,
    answer earmark_private.saga_history
)
returns earmark_private.saga_change language plpgsql as $$
declare
    step earmark_private.step := steps[place];
    item earmark_private.saga_tasks := earmark_private.load_task(saga, step, answer.step);
    next earmark_private.saga_tasks;
begin
    change.ended := array[answer];
    if item.progress = 'undoing' then
        item.progress := 'undone';
        change.tasks := array[item];
        saga.progress[place] := 'unknown';
        return earmark_private.go_back(change, saga, steps, answer.ended_at);
    end if;

    item.progress := 'succeeded';
    item.result := coalesce(answer.result, '{}');
    change.tasks := array[item];
    saga.result_bytes := earmark_private.checked_result_bytes(saga, item.result);
    change.saga := saga;

    select * into next
    from earmark_private.items_that_are(saga.saga_id, step.name, 'pending') as i
    order by i.item_index
    limit 1;
    if found then
        next.progress := 'sent';
        change.tasks := change.tasks || next;
        return earmark_private.send_task(change, saga, step, next, deliver_at => answer.ended_at);
    end if;
    perform from earmark_private.items_that_are(saga.saga_id, step.name, 'sent') as i
    where i.item_index <> item.item_index
    order by i.item_index desc
    limit 1;
    if found then
        return change;
    end if;
    return earmark_private.gather_items(change, saga, steps, place, item, answer.ended_at);
end;
$$;
