-- Waits for one lock in growing slices. It gives up at the deadline, or as soon as a holder waits for us.
create function pg_temp.earmark_lock_one(relation regclass, slice interval, deadline timestamptz)
returns void
language plpgsql
set lock_timeout = 0
as $$
declare
    -- LOCK TABLE on a view would lock its tables too. Giving a view to its owner locks just the view.
    statement constant text := (
        select case c.relkind
            when 'v' then format('alter view %s owner to %s', relation, c.relowner::regrole)
            else format('lock table %s', relation)
        end
        from pg_class as c where c.oid = relation
    );
begin
    loop
        perform set_config('lock_timeout', ceil(1000 * extract(epoch from slice))::text, true);
        begin
            execute statement;
            return;
        exception when lock_not_available then
            slice := least(2 * slice, deadline - clock_timestamp());
            if slice <= '0' or exists (
                select from pg_locks as l
                where l.relation = earmark_lock_one.relation and l.granted
                    and pg_backend_pid() = any(pg_blocking_pids(l.pid))
            ) then
                raise;
            end if;
        end;
    end loop;
end;
$$;

-- Takes every lock, or none and returns the relation that was busy. The first is awaited with `patience`, which is
-- safe while it holds no other. Then it gives way well within deadlock_timeout, so the application is never chosen
-- as a deadlock's victim.
create function pg_temp.earmark_try_locks(relations regclass[], patience interval)
returns regclass
language plpgsql
as $$
declare
    relation regclass := relations[1];
    deadline timestamptz;
begin
    if relation is not null then
        perform pg_temp.earmark_lock_one(relation, patience, clock_timestamp());
    end if;
    deadline := clock_timestamp() + least(current_setting('deadlock_timeout')::interval / 2, '500 ms');
    foreach relation in array relations loop
        perform pg_temp.earmark_lock_one(relation, interval '4 ms', deadline);
    end loop;
    return null;
exception when lock_not_available or deadlock_detected then
    return relation;
end;
$$;

-- Autovacuum gives way only to one who has waited for deadlock_timeout, which the attempts above never do.
-- Its own lock can be awaited for that long, because no reader or writer queues behind it.
create function pg_temp.earmark_hold_off_vacuum(relations regclass[], deadline timestamptz)
returns void
language plpgsql
set lock_timeout = 0
as $$
declare
    relation regclass;
begin
    for relation in select c.oid from pg_class as c where c.oid = any(relations) and c.relkind <> 'v' loop
        perform set_config(
            'lock_timeout', greatest(ceil(1000 * extract(epoch from deadline - clock_timestamp())), 1)::text, true
        );
        execute format('lock table %s in share update exclusive mode', relation);
    end loop;
exception when lock_not_available then
    return;  -- The attempt that follows names the table.
end;
$$;

-- Which of these transactions hold the relation. Every role may see this much of every session.
create function pg_temp.earmark_holders(relation regclass, transactions text[])
returns text
language sql
as $$
    select string_agg(distinct format('process %s (%s)', l.pid, coalesce(a.usename, 'autovacuum')), ', ')
    from pg_locks as l
    join pg_stat_activity as a on a.pid = l.pid and a.datid = l.database
    where l.relation = earmark_holders.relation and l.granted and l.virtualtransaction = any(transactions)
        and a.datname = current_database() and l.pid <> pg_backend_pid();
$$;

-- Before anything is changed, locks every view and, if asked, every table, which waits out the calls that have
-- begun. The gate comes first. A later attempt starts with the relation that stopped the last one, which soon finds
-- the order in which the application takes its locks. The application runs for as long between attempts as it was
-- held up.
create function pg_temp.earmark_lock(tables boolean, deadline timestamptz)
returns void
language plpgsql
as $$
declare
    open_before constant text[] := pg_temp.earmark_open_transactions();
    patience interval := interval '500 ms';
    relations regclass[];
    busy regclass;
    started timestamptz;
begin
    relations := array(
        select c.oid::regclass from pg_class as c
        where c.relnamespace::regnamespace::text in ('earmark', 'earmark_private', 'earmark_paper')
            and (c.relkind = 'v' or c.relkind in ('r', 'p') and tables)
        order by c.oid = 'earmark_private.migrations'::regclass desc, c.relkind = 'v' desc, c.oid desc
    );
    perform pg_temp.earmark_hold_off_vacuum(relations, deadline);
    loop
        started := clock_timestamp();
        busy := pg_temp.earmark_try_locks(relations, patience);
        exit when busy is null;
        if clock_timestamp() >= deadline then
            raise exception '% stayed in use, so nothing was changed',
                case busy when 'earmark_private.migrations'::regclass then 'Earmark' else busy::text end
                using errcode = 'lock_not_available',
                hint = coalesce(
                    'It was held all along by ' || pg_temp.earmark_holders(busy, open_before) || '. Wait for that',
                    'Look in pg_stat_activity for a long transaction'
                ) || ', or give a longer --lock-timeout.';
        end if;
        relations := busy || array_remove(relations, busy);
        perform pg_sleep_for(least(clock_timestamp() - started, deadline - clock_timestamp()));
        -- Long calls that overlap leave no gap, so they all end only while new ones are kept waiting.
        patience := greatest(least(2 * patience, '4 seconds', deadline - clock_timestamp()), '500 ms');
    end loop;
end;
$$;
