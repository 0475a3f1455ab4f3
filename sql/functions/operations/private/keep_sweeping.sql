-- What pg_cron runs. A procedure that commits can have neither SECURITY DEFINER nor a SET clause, so these are the
-- owner's alone.
--
-- statement_timeout covers a whole CALL, however often it commits, and cannot be changed from inside. But it strikes
-- only once. So these procedures catch it and go on, and watch_sweep then applies it to each pass instead.

create or replace function earmark_private.call_times_out_at()
returns timestamptz language sql stable as $$
    select pg_catalog.statement_timestamp() + earmark_private.statement_timeout();
$$;

create or replace function earmark_private.may_be_time_out(work_began timestamptz)
returns boolean language sql as $$
    -- Can the cancel that has just ended this work be the timeout of the whole call, or watch_sweep's? Any other is
    -- an operator's, and ends the call. The server's timer is not exact, hence the slack.
    select earmark_private.is_half_a_timeout_ago(work_began) or (
        work_began <= earmark_private.call_times_out_at() + interval '1 second'
        and pg_catalog.clock_timestamp() >= earmark_private.call_times_out_at() - interval '100 ms'
    ) is true;
$$;

create or replace function earmark_private.nap(until timestamptz)
returns void language plpgsql as $$
declare
    began timestamptz := pg_catalog.clock_timestamp();
    times_out_at timestamptz := earmark_private.call_times_out_at();
    slice constant interval := interval '0.5 seconds';
    wake_at timestamptz := least(until, began + slice);
begin
    -- Sleeps for one slice at most: any statement holds a snapshot, and an old one holds back vacuum. No handler can
    -- surround a commit, so a timeout that is about to strike is awaited here.
    if times_out_at between began and greatest(began, wake_at) + slice then
        wake_at := times_out_at + slice;
    end if;
    perform pg_catalog.pg_sleep(extract(epoch from wake_at - began));
exception when query_canceled then
    if not earmark_private.may_be_time_out(began) then
        raise;
    end if;
end;
$$;

create or replace function earmark_private.scheduled_pass(queue boolean)
returns boolean language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    began timestamptz := clock_timestamp();
    max_count integer := earmark_private.backlog_size();
begin
    -- True if there is more to do. SECURITY DEFINER gives it the planner settings of the other writers.
    if current_setting('lock_timeout') = '0' then
        -- Where no watch_sweep runs, this is what is left of statement_timeout.
        perform set_config('lock_timeout', current_setting('statement_timeout'), true);
    end if;
    return (earmark_private.run_pass(earmark_private.context(), max_count, account_id => null, queue => queue)).more;
exception when query_canceled then
    if not earmark_private.may_be_time_out(began) then
        raise;
    end if;
    return true;
end;
$$;

create or replace procedure earmark_private.keep_sweeping(every interval, until timestamptz)
language plpgsql as $$
declare
    next_pass timestamptz := pg_catalog.clock_timestamp();
    more boolean := false;
    queue boolean;
    queued_at timestamptz;
begin
    -- Sweeps at once and then `every` so often, drains a backlog a transaction at a time, and returns when no
    -- further pass would begin before `until`. Jobs that are already scheduled call it by this signature.
    loop
        commit;
        set transaction isolation level read committed;
        if earmark_private.statement_timeout() is not null then
            perform earmark_private.nap(until => pg_catalog.clock_timestamp());
        end if;
        -- Looking for a busy owner costs as much as ten releases, so within a backlog it is done only now and then.
        queue := not more or pg_catalog.clock_timestamp() >= queued_at + interval '50 ms';
        if queue then
            queued_at := pg_catalog.clock_timestamp();
        end if;
        more := earmark_private.scheduled_pass(queue);
        commit;
        exit when pg_catalog.clock_timestamp() >= until;
        continue when more or not queue;

        while next_pass <= pg_catalog.clock_timestamp() loop
            next_pass := next_pass + every;
        end loop;
        exit when next_pass >= until;
        while pg_catalog.clock_timestamp() < next_pass loop
            perform earmark_private.nap(next_pass);
            commit;
        end loop;
    end loop;
end;
$$;

-- The sessions in which pg_cron runs Earmark's jobs now. Only the role that runs them sees them here.
create or replace view earmark_private.running_jobs as
select
    a.pid,
    a.query_start,
    a.xact_start,
    substring(a.query from '^call earmark_private\.(keep_sweeping|watch_sweep)\(') as procedure_name
from pg_catalog.pg_stat_activity as a
where a.datname = current_database() and a.usename = current_user and a.state = 'active';

create or replace procedure earmark_private.watch_sweep(until timestamptz)
language plpgsql as $$
declare
    -- The second more lets the server's own timer go first.
    longest_pass interval := earmark_private.statement_timeout() + interval '1 second';
    cancelled_at timestamptz := timestamptz '-infinity';
begin
    -- Cancels a pass of keep_sweeping that has outlasted statement_timeout, as the server would have. With no
    -- timeout it ends at once.
    while longest_pass is not null and pg_catalog.clock_timestamp() < until loop
        perform earmark_private.nap(until);
        -- A pass goes on after a cancel, and then has as long again.
        perform pg_catalog.pg_cancel_backend(j.pid)
        from earmark_private.running_jobs as j
        where j.procedure_name = 'keep_sweeping' and j.xact_start is not null
            and greatest(j.xact_start, cancelled_at) < pg_catalog.clock_timestamp() - longest_pass;
        if found then
            cancelled_at := pg_catalog.clock_timestamp();
        end if;
        commit;
    end loop;
end;
$$;
