-- The sweep's kinds of due item: how each is found, done, and next due. Each is found by an index that holds only
-- pending work, so an idle pass costs the same whatever the history.

create or replace function earmark_private.backlog_size()
returns integer language sql immutable as $$
    -- So many due items are a backlog. It is also pg_cron's pass, which holds its owners' locks until it commits.
    select 50;
$$;

create or replace function earmark_private.due_items(context earmark_private.config, list text)
returns setof earmark_private.due_item language sql stable as $$
    -- One list, oldest first. Read it lazily, with sorting off: a backlog can be long, and a plan that was made
    -- while it was short would sort it.
    select due.*
    from (
        (
            select d.kind, 'account' as owner_kind, d.account_id as owner_id, d.order_id as subject
            from earmark_private.deadlines as d
            where list in ('cancel', 'window') and d.kind = list collate "C" and d.failed_at is null
                and d.since <= earmark_private.due_through(context, list)
            order by d.since, d.account_id, d.order_id
        )
        union all
        (
            select d.kind, 'account', d.account_id, d.order_id
            from earmark_private.deadlines as d
            where list = 'failing' and d.failed_at is not null
                and d.since <= earmark_private.due_through(context, d.kind)
            order by d.failed_at
        )
        union all
        (
            select 'unanswered', m.owner_kind, m.key, m.message_id::text
            from earmark_private.messages as m
            where list = 'unanswered' and m.answer_due_at <= context.clock
            order by m.answer_due_at
        )
        union all
        (
            select 'cost', 'account', p.account_id, p.symbol
            from earmark_private.positions as p
            where list = 'cost' and p.stale_from is not null
            order by p.stale_from
        )
    ) as due;
$$;

create or replace function earmark_private.take_scheduled_items(
    context earmark_private.config, stage text, max_count integer, account_id text
)
returns earmark_private.due_item[] language plpgsql set enable_sort = off as $$
declare
    some_are_deferred boolean := exists (select from earmark_private.deferred_items);
begin
    return array(
        select i::earmark_private.due_item
        from (select * from earmark_private.scheduled_items(context, stage, account_id) offset 0) as i
        where case
            when not (some_are_deferred and earmark_private.is_deferred(context, i))
                then earmark_private.lock_owner(i.owner_kind, i.owner_id, false)
        end
        limit max_count
    );
end;
$$;

create or replace function earmark_private.take_from_lists(
    context earmark_private.config, lists text[], max_count integer, account_id text
)
returns earmark_private.due_item[] language plpgsql set enable_sort = off as $$
declare
    some_are_deferred boolean := exists (select from earmark_private.deferred_items);
begin
    return array(
        select due.item
        from (
            select i::earmark_private.due_item as item
            from unnest(lists) as list
            cross join lateral (select * from earmark_private.due_items(context, list) offset 0) as i
            where (account_id is null or i.owner_kind = 'account' and i.owner_id = account_id collate "C")
                and not (some_are_deferred and earmark_private.is_deferred(context, i))
            offset 0
        ) as due
        where case (due.item).owner_kind
            -- Speed: an account is locked here for a third of the cost of the call.
            when 'account' then exists (
                select from earmark_private.accounts as a where a.account_id = (due.item).owner_id
                for update skip locked
            )
            else earmark_private.lock_owner((due.item).owner_kind, (due.item).owner_id, false)
        end
        limit max_count
    );
end;
$$;

create or replace function earmark_private.take_due_items(
    context earmark_private.config, stage text, max_count integer, account_id text
)
returns earmark_private.due_item[] language plpgsql as $$
begin
    -- Chooses a stage's items and locks their owners, passing over those that are locked. Items that have failed
    -- come after the rest, the longest untried first, so that they starve nothing.
    if max_count = 0 then
        return array[]::earmark_private.due_item[];
    elsif stage = 'deadlines' then
        return earmark_private.take_from_lists(context, '{cancel,window,failing}', max_count, account_id);
    elsif stage = 'upkeep' then
        return earmark_private.take_from_lists(context, '{unanswered,cost}', max_count, account_id);
    elsif stage in ('actions', 'more actions') then
        -- An action makes every account due at once. They get half the room, and at last what the other stages leave.
        return earmark_private.take_scheduled_items(
            context, 'actions', case stage when 'actions' then max_count - max_count / 2 else max_count end, account_id
        );
    elsif stage <> 'paper' then
        return earmark_private.take_scheduled_items(context, stage, max_count, account_id);
    end if;
    return array(
        select item::earmark_private.due_item
        from (
            select 'paper' as kind, 'account' as owner_kind, t.account_id as owner_id, t.order_id as subject
            from unnest(earmark_paper.begin_pass(max_count, account_id, retry => true)) as t
        ) as item
        where not earmark_private.is_deferred(context, item)
    );
end;
$$;

create or replace function earmark_private.do_due_items(
    context earmark_private.config, items earmark_private.due_item[], result earmark_private.pass
)
returns earmark_private.pass language plpgsql as $$
declare
    item earmark_private.due_item;
begin
    -- Does items of one stage, whose owners are locked, and adds them to `result`. An item counts as done unless
    -- its work has gone meanwhile, or changes nothing that shows.
    if items[1].kind in ('cancel', 'window') then
        if context.has_instruments then
            perform earmark_private.review_calendars_first(context, items);
        end if;
        result.done := result.done + (
            select count(met.outcome)
            from earmark_private.carry_out_all(context, array(
                select earmark_private.new_request(i.kind, i.owner_id, i.subject) from unnest(items) as i
            ), 1, cardinality(items)) as met
        );
        return result;
    elsif items[1].kind in ('changed_actions', 'action_times') then
        result.done := result.done + earmark_private.do_actions(context, items);
        return result;
    end if;
    foreach item in array items loop
        case item.kind
        when 'paper' then
            result.done := result.done + earmark_paper.take_turn(item.owner_id, item.subject)::integer;
        when 'unanswered' then
            result.done := result.done + earmark_private.flag_unanswered(context, item.subject::uuid)::integer;
        when 'cost' then
            perform earmark_private.store_replayed_cost(item.owner_id, item.subject);
            result.costs := result.costs + 1;
        else
            result.done := result.done + earmark_private.do_scheduled_item(context, item)::integer;
        end case;
    end loop;
    return result;
end;
$$;

create or replace function earmark_private.has_backlog_of_costs(
    context earmark_private.config, account_id text, just_stored integer
)
returns boolean language plpgsql stable set enable_sort = off as $$
begin
    return exists (
        select from earmark_private.due_items(context, 'cost') as i
        where account_id is null or i.owner_id = account_id collate "C"
        offset greatest(earmark_private.backlog_size() - just_stored, 0)
    );
end;
$$;

create or replace function earmark_private.next_due_at(context earmark_private.config, account_id text)
returns timestamptz language plpgsql stable set enable_sort = off as $$
#variable_conflict use_variable
begin
    if account_id is not null then
        return least(
            (
                select min(d.since + (context.clock - earmark_private.due_through(context, d.kind)))
                from earmark_private.deadlines as d
                where d.account_id = account_id collate "C"
            ),
            (
                select min(m.answer_due_at + interval '0')  -- the sum keeps the planner on the account's rows
                from earmark_private.messages as m
                where m.key = account_id collate "C" and m.owner_kind = 'account'
            ),
            (
                select min(w.due_at + interval '0')
                from earmark_private.scheduled_work as w
                where w.owner_id = account_id collate "C" and w.owner_kind = 'account'
            )
        );
    end if;
    -- The first of each list, and not its min(): planned while a list was short, that would read a whole backlog.
    return least(
        (
            select d.since from earmark_private.deadlines as d
            where d.kind = 'cancel' and d.failed_at is null
            order by d.since limit 1
        ),
        (
            select d.since from earmark_private.deadlines as d
            where d.kind = 'window' and d.failed_at is null
            order by d.since limit 1
        ) + context.late_fill_window,
        (select d.failed_at from earmark_private.deadlines as d where d.failed_at is not null order by 1 limit 1),
        (
            select m.answer_due_at from earmark_private.messages as m
            where m.answer_due_at is not null
            order by 1 limit 1
        ),
        (
            select min((select w.due_at from earmark_private.scheduled_work as w where w.kind = k.kind limit 1))
            from earmark_private.scheduled_kinds as k
        )
    );
end;
$$;
