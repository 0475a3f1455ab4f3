-- The due items that need no more than a time. For each kind its subject has a view due_<kind> of all the pending
-- work, which an index serves in order of due_at, and a function that does an item. A new kind gets three lines here.

create or replace view earmark_private.scheduled_kinds as
select
    k.stage,
    k.kind,
    k.words
from (
    values
    ('searches', 'halt_search', 'Finding the orders under halt'),
    ('searches', 'calendar_search', 'Finding the orders of the changed'),
    ('searches', 'calendar_recheck', 'Looking again for the orders of the changed'),
    ('searches', 'statement_review', 'Comparing the statement of'),
    ('searches', 'ranking', 'Ranking the accounts of venue'),
    ('actions', 'changed_actions', 'Applying corporate actions to account'),
    ('actions', 'action_times', 'Applying corporate actions to account'),
    ('causes', 'calendar_review', 'Following the calendar of order'),
    ('causes', 'halt_cancel', 'Asking for the cancel of halted order'),
    ('sagas', 'saga_wait', 'Ending the wait for step'),
    ('sagas', 'order_step', 'Serving order step'),
    ('sagas', 'saga_retention', 'Redacting old sagas for')
) as k (stage, kind, words);

-- Read one kind at a time, lazily and with sorting off, as due_items is.
-- noqa: disable=AM04,LT09,AL03,AM07,RF02,LT11,LT14
create or replace view earmark_private.scheduled_work (kind, due_at, owner_kind, owner_id, subject) as
(select 'halt_search', * from earmark_private.due_halt_search order by due_at)
union all (select 'calendar_search', * from earmark_private.due_calendar_search)
union all (select 'calendar_recheck', * from earmark_private.due_calendar_recheck)
union all (select 'statement_review', * from earmark_private.due_statement_review order by due_at)
union all (select 'ranking', * from earmark_private.due_ranking order by due_at)
union all (select 'changed_actions', * from earmark_private.due_changed_actions)
union all (select 'action_times', * from earmark_private.due_action_times order by due_at)
union all (select 'calendar_review', * from earmark_private.due_calendar_review order by due_at, owner_id, subject)
union all (select 'halt_cancel', * from earmark_private.due_halt_cancel order by due_at, owner_id, subject)
union all (select 'saga_wait', * from earmark_private.due_saga_wait order by due_at)
union all (select 'order_step', * from earmark_private.due_order_step order by due_at)
union all (select 'saga_retention', * from earmark_private.due_saga_retention);
-- noqa: enable=all

create or replace function earmark_private.do_scheduled_item(
    context earmark_private.config, item earmark_private.due_item
)
returns boolean language plpgsql as $$
begin
    -- Corporate actions go by set: see do_due_items.
    case item.kind
    when 'halt_search' then return earmark_private.do_halt_search(context, item.owner_id);
    when 'calendar_search' then return earmark_private.do_calendar_search(context);
    when 'calendar_recheck' then return earmark_private.do_calendar_recheck(context);
    when 'statement_review' then return earmark_private.do_statement_review(context, item.owner_id, item.subject);
    when 'ranking' then return earmark_private.do_ranking(context, item.owner_id);
    when 'calendar_review' then return earmark_private.do_calendar_review(context, item.owner_id, item.subject);
    when 'halt_cancel' then return earmark_private.do_halt_cancel(context, item.owner_id, item.subject);
    when 'saga_wait' then return earmark_private.do_saga_wait(context, item.owner_id, item.subject);
    when 'order_step' then return earmark_private.do_order_step(context, item.subject);
    when 'saga_retention' then return earmark_private.do_saga_retention(context);
    end case;
end;
$$;

create or replace function earmark_private.scheduled_items(
    context earmark_private.config, stage text, account_id text default null
)
returns setof earmark_private.due_item language sql stable as $$
    -- A null stage is any.
    select k.kind, w.owner_kind, w.owner_id, w.subject
    from earmark_private.scheduled_kinds as k
    cross join lateral (
        select * from earmark_private.scheduled_work as w
        where w.kind = k.kind and w.due_at <= context.clock
            and ($3 is null or w.owner_kind = 'account' and w.owner_id = $3 collate "C")
        offset 0
    ) as w
    where $2 is null or k.stage = $2;
$$;
