-- A change to a calendar cannot see the orders of open transactions, and they may not see it. Neither waits for the
-- other. Instead, the first sweep that sees the change notes which transactions are open, and looks at the orders
-- again, then and whenever one of those has ended. Any later transaction knows the new calendar.

create or replace view earmark_private.other_transactions as
-- By their virtual ids: one that has only read has no other id, and its snapshot may hide the change.
select l.virtualxid as transaction_id
from pg_catalog.pg_locks as l
where l.locktype = 'virtualxid' and l.mode = 'ExclusiveLock' and l.pid <> pg_backend_pid() and not exists (
    select from pg_catalog.pg_stat_activity as a
    where a.pid = l.pid and a.datname <> current_database()
);

create or replace view earmark_private.prepared_transactions as
select p.transaction::text as transaction_id
from pg_catalog.pg_prepared_xacts as p
where p.database = current_database();

create or replace function earmark_private.watch_for_races(calendars text[], symbols text[])
returns void language sql as $$
    -- Call it before the change looks for its orders.
    insert into earmark_private.calendar_changes (written_by, unseen_from, server_started_at, calendars, symbols)
    values (pg_current_xact_id(), pg_snapshot_xmin(pg_current_snapshot()), pg_postmaster_start_time(), $1, $2);
$$;

create or replace view earmark_private.due_calendar_recheck as
select
    (
        select coalesce(c.clock, now()) from earmark_private.config as c
        where c.only_row
    ) as due_at,
    'shared' as owner_kind,
    'calendars' collate "C" as owner_id,  -- noqa: RF03
    '' collate "C" as subject  -- noqa: RF03
from earmark_private.calendar_changes as x
where
    x.written_by is distinct from pg_current_xact_id_if_assigned()  -- noqa: RF03
    and (
        x.needs_look or not x.awaited <@ array(
            select o.transaction_id from earmark_private.other_transactions as o
            union all
            select p.transaction_id from earmark_private.prepared_transactions as p
        )
    )
order by x.written_by
limit 1;

create or replace function earmark_private.may_have_raced()
returns boolean language plpgsql stable as $$
begin
    -- Whether some order may follow an old calendar, and not be listed yet.
    return (
        select true from earmark_private.calendar_changes as x
        where x.awaited is not null or x.written_by is distinct from pg_current_xact_id_if_assigned()
        order by x.written_by
        limit 1
    ) is not null;
end;
$$;

create or replace function earmark_private.list_raced_orders(
    context earmark_private.config, change earmark_private.calendar_changes
)
returns boolean language plpgsql as $$
declare
    -- Speed: the change has seen to the older rows itself. Null if its ids may be those of another server.
    max_age integer := age(change.unseen_from::xid);
    symbol_is_new jsonb;
begin
    select jsonb_object_agg(i.symbol, age(i.xmin) <= max_age is not false) into symbol_is_new
    from earmark_private.instruments as i
    where i.calendar = any(change.calendars) or i.symbol in (select unnest(change.symbols));

    insert into earmark_private.calendar_reviews (due_at, account_id, order_id)
    select context.clock, o.account_id, o.order_id
    from earmark_private.orders as o
    where o.live and case
        when not earmark_private.follows_calendar(o) or (symbol_is_new ? o.symbol) is not true then false
        when o.time_in_force in ('ioc', 'fok') then true
        when age(o.xmin) <= max_age or (symbol_is_new -> o.symbol)::boolean
            then earmark_private.rescheduled(context, o) is distinct from o
    end;
    return found;
end;
$$;

create or replace function earmark_private.do_calendar_recheck(context earmark_private.config)
returns boolean language plpgsql as $$
declare
    taken earmark_private.calendar_changes[];
    merged earmark_private.calendar_changes;
    is_new boolean;
    awaited text[];
    running text[];
    prepared text[];
begin
    with deleted as (
        delete from earmark_private.calendar_changes as x
        where x.ctid = any(array(
            select y.ctid from earmark_private.calendar_changes as y
            where y.written_by <> pg_current_xact_id()
            order by y.written_by
            for update skip locked
        ))
        returning x as change
    )

    select array_agg(d.change) into taken from deleted as d;
    if taken is null then
        return false;
    end if;
    select
        bool_or(t.awaited is null),
        case
            when every(t.unseen_from is not null and t.server_started_at = pg_postmaster_start_time())
                then min(t.unseen_from)
        end
    into is_new, merged.unseen_from
    from unnest(taken) as t;
    merged.written_by := pg_current_xact_id();
    merged.server_started_at := pg_postmaster_start_time();
    merged.calendars := array(select distinct unnest(t.calendars) from unnest(taken) as t);
    merged.symbols := array(select distinct unnest(t.symbols) from unnest(taken) as t);
    awaited := array(select unnest(t.awaited) from unnest(taken) as t);

    -- In this order, and before the orders are read: a transaction runs, may then be prepared, and then commits.
    running := array(select o.transaction_id from earmark_private.other_transactions as o);
    prepared := array(select p.transaction_id from earmark_private.prepared_transactions as p);
    merged.awaited := array(select id from unnest(running || prepared) as id where is_new or id = any(awaited));
    if exists (select from unnest(awaited) as id where id like '%/%' and id <> all(running)) then
        merged.awaited := array(select unnest(merged.awaited) union select unnest(prepared));  -- under its new id
    end if;
    -- Above READ COMMITTED this sweep may not see the orders of those that have ended, and the next one will.
    merged.needs_look := current_setting('transaction_isolation') in ('repeatable read', 'serializable')
        and (is_new or not awaited <@ merged.awaited);
    if merged.needs_look or cardinality(merged.awaited) > 0 then
        insert into earmark_private.calendar_changes select merged.*;
    end if;

    perform earmark_paper.note_change(symbol => null);  -- A paper venue's turn may have raced too.
    return earmark_private.list_raced_orders(context, merged);
end;
$$;
