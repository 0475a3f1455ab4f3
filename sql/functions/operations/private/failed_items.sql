-- What becomes of a due item that raises an error, or outlasts statement_timeout. Each failure is stored, and shows
-- in earmark.health.

create or replace function earmark_private.statement_timeout()
returns interval language sql stable as $$
    -- Null if there is none.
    select nullif(current_setting('statement_timeout'), '0')::interval;
$$;

create or replace function earmark_private.is_half_a_timeout_ago(since timestamptz)
returns boolean language sql as $$
    -- A pass begins no item in the second half of statement_timeout. So an item that the timeout cuts short has
    -- itself run for half of it, and is to blame.
    select (clock_timestamp() - since >= earmark_private.statement_timeout() / 2) is true;
$$;

create or replace function earmark_private.is_slow_failure(trying_since timestamptz)
returns boolean language sql as $$
    -- An error that takes this long to come, as lock_timeout's does, would hold up every pass that met it.
    select (clock_timestamp() - trying_since >= interval '1 second') is true;
$$;

create or replace function earmark_private.is_deferred(context earmark_private.config, item earmark_private.due_item)
returns boolean language plpgsql stable as $$
begin
    return exists (
        select from earmark_private.deferred_items as d
        where d.owner_id = item.owner_id and d.subject = item.subject and d.kind = item.kind
            and d.retry_at > context.clock
    );
end;
$$;

-- The rows of deferred_items whose work is still to do.
create or replace view earmark_private.pending_deferred_items as
select
    d.retry_at,
    d.failures,
    d.too_slow,
    d.kind,
    d.owner_kind,
    d.owner_id,
    d.subject,
    d.last_error
from earmark_private.deferred_items as d
where
    case d.kind
        when 'unanswered'
            then (
                select m.answer_due_at is not null from earmark_private.messages as m
                where m.message_id = d.subject::uuid
            )
        when 'cost'
            then (
                select p.stale_from is not null from earmark_private.positions as p
                where p.account_id = d.owner_id and p.symbol = d.subject
            )
        when 'paper'
            then d.retry_at > earmark.clock() or (
                select true from earmark_paper.failing_orders as f
                where f.account_id = d.owner_id and f.order_id = d.subject
            )
        else exists (
            select from earmark_private.deadlines as l
            where l.account_id = d.owner_id and l.order_id = d.subject and l.kind = d.kind
        ) or exists (
            select from earmark_private.scheduled_work as w
            where w.kind = d.kind and w.owner_id = d.owner_id and w.subject = d.subject and w.due_at <= earmark.clock()
        )
    end;

create or replace function earmark_private.tidy_after_pass(had_room boolean)
returns void language plpgsql as $$
begin
    -- A pass with room to spare has tried all that was due, so no slow item is left to find.
    if had_room and (select s.last_value = 1 from earmark_private.seeking_slow_item as s) then
        perform setval('earmark_private.seeking_slow_item', 0);
    end if;
    if exists (select from earmark_private.deferred_items) then
        delete from earmark_private.deferred_items as finished
        where finished.ctid = any(array(
            select d.ctid
            from earmark_private.deferred_items as d
            where not exists (
                select from earmark_private.pending_deferred_items as p
                where p.owner_id = d.owner_id and p.subject = d.subject and p.kind = d.kind
            )
            for update skip locked
        ));
    end if;
end;
$$;

create or replace function earmark_private.defer_item(
    context earmark_private.config, item earmark_private.due_item, error text, too_slow boolean
)
returns void language plpgsql as $$
#variable_conflict use_variable
declare
    failures integer := 1 + coalesce((
        select d.failures from earmark_private.deferred_items as d
        where d.owner_id = item.owner_id and d.subject = item.subject and d.kind = item.kind
    ), 0);
    pause interval := earmark_private.backoff(failures, item.owner_id || item.subject);
begin
    -- Each try of a slow item holds up all the others, so it rests for longer.
    if too_slow then
        pause := least(60 * pause, '15 minutes');
    end if;
    insert into earmark_private.deferred_items (
        retry_at, failures, too_slow, kind, owner_kind, owner_id, subject, last_error
    )
    values (
        context.clock + pause, failures, too_slow, item.kind, item.owner_kind, item.owner_id, item.subject,
        earmark_private.plain_text(error)
    )
    on conflict on constraint deferred_items_pkey do update
    set
        retry_at = excluded.retry_at, failures = excluded.failures, too_slow = excluded.too_slow,
        last_error = excluded.last_error;
end;
$$;

create or replace function earmark_private.note_failed_item(
    context earmark_private.config, item earmark_private.due_item, error text, too_slow boolean,
    result earmark_private.pass
)
returns earmark_private.pass language plpgsql as $$
declare
    has_own_record boolean := item.kind in ('cancel', 'window', 'paper');
begin
    -- A time-out has rolled back the owner's lock along with the work, so it is taken again here.
    if has_own_record and earmark_private.lock_owner(item.owner_kind, item.owner_id, false) then
        if item.kind = 'paper' then
            perform earmark_paper.note_failed_turn(item.owner_id, item.subject, earmark_private.plain_text(error));
        else
            perform earmark_private.note_failed_deadline(context, item.owner_id, item.subject, item.kind, error);
        end if;
    end if;
    if too_slow or not has_own_record then
        perform earmark_private.defer_item(context, item, error, too_slow);
        result.more := true;  -- It has made room for others.
    end if;
    result.failed := result.failed + 1;
    return result;
end;
$$;

create or replace function earmark_private.note_time_out(
    context earmark_private.config, items earmark_private.due_item[], error text
)
returns earmark_private.pass language plpgsql as $$
declare
    result earmark_private.pass := earmark_private.empty_pass();
begin
    -- The result of a pass that a time-out has rolled back while it did these items.
    result.timed_out := true;
    perform setval('earmark_private.seeking_slow_item', (cardinality(items) > 1)::integer);
    if cardinality(items) = 1 then
        return earmark_private.note_failed_item(context, items[1], error, too_slow => true, result => result);
    end if;
    result.more := true;
    return result;
end;
$$;
