-- The sweep's kinds of work: how each is found, done, and next due. Each is found by an index that holds
-- only pending work, so an idle pass costs the same whatever the history.

-- A pass goes through these in turn, each with the room that those before it left. So the paper venue confirms
-- a cancel in the pass that asked for it, and answers its messages before they can count as unanswered.
create or replace function earmark_private.sweep_stages()
returns text[] language sql immutable
return array['deadlines', 'paper', 'upkeep'];

-- Work that has failed comes after the rest, the longest untried first, so that it starves nothing. Read this
-- and the next lazily: a backlog can be long.
create or replace function earmark_private.due_deadlines(context earmark_private.config)
returns setof earmark_private.chore language sql stable as $$
    (
        select d.kind, 'account', d.account_id, d.order_id
        from earmark_private.deadlines as d
        where d.kind = 'cancel' and d.since <= earmark_private.due_through(context, 'cancel') and d.failed_at is null
        order by d.since, d.account_id, d.order_id
    )
    union all
    (
        select d.kind, 'account', d.account_id, d.order_id
        from earmark_private.deadlines as d
        where d.kind = 'window' and d.since <= earmark_private.due_through(context, 'window') and d.failed_at is null
        order by d.since, d.account_id, d.order_id
    )
    union all
    (
        select d.kind, 'account', d.account_id, d.order_id
        from earmark_private.deadlines as d
        where d.failed_at is not null and d.since <= earmark_private.due_through(context, d.kind)
        order by d.failed_at
    );
$$;

create or replace function earmark_private.due_upkeep(context earmark_private.config)
returns setof earmark_private.chore language sql stable as $$
    (
        select 'unanswered', m.owner_kind, m.key, m.message_id::text
        from earmark_private.messages as m
        where m.answer_due_at <= context.clock
        order by m.answer_due_at
    )
    union all
    (
        select 'cost', 'account', p.account_id, p.symbol
        from earmark_private.positions as p
        where p.stale_from is not null
        order by p.stale_from
    );
$$;

-- With sorting off, each list is read from its index, even by a plan that was made while the list was short.
create or replace function earmark_private.take_due(
    context earmark_private.config, stage text, max_count integer, account_id text
)
returns earmark_private.chore[] language plpgsql set enable_sort = off as $$
begin
    return array(
        select due.chore
        from (
            select c.chore
            from (
                select d as chore from earmark_private.due_deadlines(context) as d where stage = 'deadlines'
                union all
                select u from earmark_private.due_upkeep(context) as u where stage = 'upkeep'
            ) as c
            where account_id is null
                or (c.chore).owner_kind = 'account' and (c.chore).owner_id = account_id collate "C"
            offset 0
        ) as due
        where earmark_private.lock_owner((due.chore).owner_kind, (due.chore).owner_id, false)
        limit max_count
    );
end;
$$;

-- Chooses a stage's work and locks its owners, passing over those that are locked.
create or replace function earmark_private.take_chores(
    context earmark_private.config, stage text, max_count integer, account_id text
)
returns earmark_private.chore[] language plpgsql as $$
begin
    if max_count = 0 then
        return array[]::earmark_private.chore[];
    elsif stage = 'paper' then
        return array(
            select ('paper', 'account', t.account_id, t.order_id)::earmark_private.chore
            from unnest(earmark_paper.begin_pass(max_count, account_id, retry => true)) as t
        );
    end if;
    return earmark_private.take_due(context, stage, max_count, account_id);
end;
$$;

-- Returns how much counts as done: nothing if the work has gone meanwhile, or changes nothing that shows.
create or replace function earmark_private.do_chore(context earmark_private.config, chore earmark_private.chore)
returns integer language plpgsql as $$
begin
    case chore.kind
    when 'cancel', 'window' then
        return earmark_private.meet_deadline(context, chore.owner_id, chore.subject, chore.kind)::integer;
    when 'paper' then
        return earmark_paper.take_turn(chore.owner_id, chore.subject)::integer;
    when 'unanswered' then
        return earmark_private.flag_unanswered(context, chore.subject::uuid)::integer;
    when 'cost' then
        perform earmark_private.store_replayed_cost(chore.owner_id, chore.subject);
        return 0;
    end case;
end;
$$;

create or replace function earmark_private.note_failed_chore(
    context earmark_private.config, chore earmark_private.chore, error text
)
returns void language plpgsql as $$
begin
    if chore.kind in ('cancel', 'window') then
        perform earmark_private.note_failed_deadline(context, chore.owner_id, chore.subject, chore.kind, error);
    elsif chore.kind = 'paper' then
        perform earmark_paper.note_failed_turn(chore.owner_id, chore.subject, earmark_private.plain_text(error));
    else
        raise warning 'earmark.sweep: % for % failed: %', chore.kind, chore.owner_id, earmark_private.plain_text(error);
    end if;
end;
$$;

-- The first of each list, and not its min(): planned while a list was short, that would read a whole backlog.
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
            )
        );
    end if;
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
        (select m.answer_due_at from earmark_private.messages as m where m.answer_due_at is not null order by 1 limit 1)
    );
end;
$$;
