-- Why work is late, in sentences for earmark.health. The view calls these only for a check that is not ok, except for
-- sweep_job_fault. They run as the owner, who alone sees the sweep's sessions and its pg_cron jobs.

create or replace function earmark_private.describe_processes(pids integer[])
returns text language sql stable as $$
    -- Every role may see this much of every session.
    select string_agg(
        format('process %s (role %s', a.pid, a.usename)
        || coalesce(', application ' || earmark_private.quoted(nullif(a.application_name, '')), '') || ')',
        ' or ' order by a.pid
    )
    from pg_catalog.pg_stat_activity as a
    where a.pid = any(pids);
$$;

create or replace function earmark_private.describe_lock(owner_kind text, owner_id text)
returns text language plpgsql as $$
declare
    holder bigint := earmark_private.lock_holder(owner_kind, owner_id);
    holder_id xid := holder::text::xid8::xid;
    pids integer[];
begin
    -- Null if the owner is not locked.
    if holder is null then
        return null;
    end if;
    pids := array(
        select l.pid from pg_locks as l
        where l.locktype = 'transactionid' and l.transactionid = holder_id and l.granted and l.mode = 'ExclusiveLock'
    );
    if cardinality(pids) = 0 then
        -- A savepoint that was released is in no list. Its transaction is older, and has locked rows of the table.
        pids := array(
            select a.pid
            from pg_locks as l
            inner join pg_stat_activity as a on l.pid = a.pid and l.database = a.datid
            where a.datname = current_database() and l.relation = to_regclass('earmark_private.' || owner_kind || 's')
                and l.mode = 'RowShareLock' and age(a.backend_xid) > age(holder_id)
        );
    end if;
    return format(
        '%s %s is locked by %s. Its work waits until that transaction ends: find it in pg_stat_activity, and let it '
        'finish or end it.',
        initcap(owner_kind), earmark_private.quoted(owner_id),
        coalesce(earmark_private.describe_processes(pids), format('transaction %s, of pg_prepared_xacts', holder_id))
    );
end;
$$;

create or replace function earmark_private.describe_locks(owners earmark_private.owner[])
returns text language plpgsql as $$
begin
    -- Names three at most, those under a long lock first.
    return (
        select string_agg(earmark_private.describe_lock(locked.owner_kind, locked.owner_id), ' ')
        from (
            select o.owner_kind, o.owner_id
            from (select distinct * from unnest(owners)) as o
            where earmark_private.lock_holder(o.owner_kind, o.owner_id) is not null
            order by earmark_private.is_under_long_lock(o.owner_kind, o.owner_id) desc, o.owner_id
            limit 3
        ) as locked
    );
end;
$$;

create or replace function earmark_private.owner_has_statement_timeout()
returns boolean language sql stable as $$
    -- Would a new session of the owner's have one? The most specific setting wins, as it does at a login.
    select coalesce(
        (
            select split_part(setting, '=', 2)
            from pg_catalog.pg_db_role_setting as s
            cross join unnest(s.setconfig) as setting
            where setting ^@ 'statement_timeout='
                and s.setrole in (0, (select r.oid from pg_catalog.pg_roles as r where r.rolname = current_user))
                and s.setdatabase in (
                    0, (select d.oid from pg_catalog.pg_database as d where d.datname = current_database())
                )
            order by s.setrole = 0, s.setdatabase = 0
            limit 1
        ),
        (
            select s.setting from pg_catalog.pg_settings as s
            where s.name = 'statement_timeout' and s.source in ('configuration file', 'command line')
        ),
        '0'
    ) !~ '^0\D*$';
$$;

create or replace function earmark_private.can_read_cron()
returns boolean language plpgsql stable as $$
begin
    if not exists (select from pg_catalog.pg_extension as e where e.extname = 'pg_cron') then
        return false;
    end if;
    return has_schema_privilege('cron', 'usage');
end;
$$;

create or replace function earmark_private.sweep_job_fault(out verdict text, out advice text)
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
declare
    job_name text := earmark_private.sweep_job_name();
    schedule_anew text := 'select earmark.schedule_sweep()';
    active boolean;
    by_the_minute boolean;
    watched boolean;
    last_error text;
    query text;
begin
    -- Both are null if nothing is wrong. pg_cron's tables are read through EXECUTE, because they need not exist. A run
    -- that has only just begun says nothing yet.
    if earmark_private.can_read_cron() then
        query := $query$
            select
                job.active, job.schedule = '* * * * *',
                exists (select from cron.job as w where w.jobname = $1 || ' (watch)' and w.active),
                (
                    select case when r.status = 'failed' then coalesce(r.return_message, 'failed') end
                    from cron.job_run_details as r
                    where r.jobid = job.jobid and (
                        r.status in ('failed', 'succeeded')
                        or r.status = 'running' and r.start_time < clock_timestamp() - interval '2 seconds'
                    )
                    order by r.runid desc
                    limit 1
                )
            from cron.job as job
            where job.jobname = $1
        $query$;
        execute query into active, by_the_minute, watched, last_error using job_name;
    else
        -- From another database, only a job that is running shows.
        schedule_anew := 'earmark sweep --schedule --cron-database NAME';
        select
            bool_or(j.procedure_name = 'keep_sweeping' and j.query_start < clock_timestamp() - interval '5 seconds'),
            bool_or(j.procedure_name = 'watch_sweep') is true
        into by_the_minute, watched
        from earmark_private.running_jobs as j;
    end if;

    if not active then
        verdict := 'warning';
        advice := format('pg_cron''s job "%s" is switched off. Make it anew: %s.', job_name, schedule_anew);
    elsif last_error ^@ 'connection' then
        verdict := 'critical';
        advice := format(
            'pg_cron''s job "%s" cannot log in (%s). Role %I needs LOGIN, and a line in pg_hba.conf that lets it in '
            'from cron.host. After a failover or a change of port, make the job anew: %s.',
            job_name, earmark_private.plain_text(last_error), current_user, schedule_anew
        );
    elsif last_error is not null then
        verdict := 'critical';
        advice := format(
            'The last run of pg_cron''s job "%s" failed: %s', job_name, earmark_private.plain_text(last_error, 300)
        );
    elsif by_the_minute and not watched and earmark_private.owner_has_statement_timeout() then
        verdict := 'warning';
        advice := format(
            'Job "%s (watch)" is missing, so statement_timeout does not bound the sweep, and one slow item would hold '
            'up all the others. Make the jobs anew: %s.',
            job_name, schedule_anew
        );
    end if;
end;
$$;

create or replace function earmark_private.describe_stuck_sweep()
returns text language sql stable as $$
    select string_agg(
        format(
            'The sweep, process %s, has been in one pass for %s seconds',
            j.pid, round(extract(epoch from clock_timestamp() - j.xact_start))
        ) || coalesce(
            ', and waits for a lock of ' || earmark_private.describe_processes(pg_blocking_pids(j.pid)) || '.',
            '. pg_stat_activity shows what it is doing.'
        ),
        ' '
    )
    from earmark_private.running_jobs as j
    where j.procedure_name = 'keep_sweeping' and j.xact_start < clock_timestamp() - interval '3 seconds';
$$;

create or replace function earmark_private.why_the_sweep_is_late()
returns text language plpgsql security definer set search_path = pg_catalog, pg_temp set enable_sort = off as $$
declare
    context earmark_private.config := earmark_private.context();
    causes text;
begin
    causes := concat_ws(
        ' ',
        (select f.advice from earmark_private.sweep_job_fault() as f),
        earmark_private.describe_stuck_sweep(),
        earmark_private.describe_locks(array(
            select earmark_private.owner_of(i.owner_kind, i.owner_id)
            from unnest(array['cancel', 'window', 'failing', 'unanswered']) as list
            cross join lateral (select * from earmark_private.due_items(context, list) limit 100) as i
            union all
            (
                select earmark_private.owner_of('account', due.account_id)
                from earmark_paper.due_accounts(context.clock) as due (account_id)
                limit 100
            )
        )),
        (
            select 'Some due items keep failing, or are too slow: see the check failing_due_items.'
            from earmark_private.pending_deferred_items
            limit 1
        )
    );
    if causes <> '' then
        return causes;
    end if;
    return 'No sweep is running, or it cannot keep up. Repeat "select * from earmark.sweep()" until done is 0. ' || case
        when not (select r.rolcanlogin from pg_roles as r where r.rolname = current_user)
            then format('Role %I owns Earmark and cannot log in, so pg_cron cannot run its job.', current_user)
        when earmark_private.can_read_cron() or not earmark_private.is_cron_loaded()
            then 'Then restart "earmark sweep --loop", or have pg_cron sweep: select earmark.schedule_sweep().'
        else 'Then restart "earmark sweep --loop", or see whether the job fails or cannot log in. That shows only in '
            'pg_cron''s own database: select status, return_message from cron.job_run_details order by runid desc.'
    end;
end;
$$;

create or replace function earmark_private.why_messages_wait(channel text)
returns text language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
    locks text := earmark_private.describe_locks(array(
        select earmark_private.owner_of(m.owner_kind, m.key)
        from earmark_private.messages as m
        where m.channel = channel collate "C" and m.deliver_at is not null
        order by m.deliver_at, m.ordinal
        limit 1
    ));
begin
    return case
        when locks is not null then locks
        when (
            select m.owner_kind = 'account' and not earmark_private.may_leave(m, false, false)
            from earmark_private.messages as m
            where m.channel = channel collate "C" and m.deliver_at is not null
            order by m.deliver_at, m.ordinal
            limit 1
        ) then 'A halt holds back the oldest message. Lift it, or cancel the orders that it covers: see earmark.halts.'
        when earmark_private.is_paper_venue(channel)
            or (earmark_private.load_channel('channel', channel)).kind = 'orders'
            then 'The sweep serves this channel. ' || earmark_private.why_the_sweep_is_late()
        else 'No worker is taking this channel''s messages, or too few are. Start one with "earmark worker". '
            'Nothing is lost meanwhile.'
    end;
end;
$$;

grant execute on function
earmark_private.sweep_job_fault, earmark_private.why_the_sweep_is_late, earmark_private.why_messages_wait
to earmark_reader;
