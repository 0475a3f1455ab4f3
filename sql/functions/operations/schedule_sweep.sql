create or replace function earmark.sweep_jobs(every interval default '5 seconds')
returns setof earmark.sweep_job language sql stable security definer set search_path = pg_catalog, pg_temp as $$
    select *
    from earmark_private.sweep_jobs_for(every, (
        select coalesce(e.installed_version, e.default_version)
        from pg_available_extensions as e where e.name = 'pg_cron'
    ));
$$;

comment on function earmark.sweep_jobs is
'The pg_cron jobs that schedule_sweep makes, for a server where pg_cron lives in another database. A job with '
'no database runs in pg_cron''s own. They run as the role that owns Earmark.';
grant execute on function earmark.sweep_jobs to earmark_operator;

create or replace function earmark.schedule_sweep(every interval default '5 seconds')
returns text language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    job earmark.sweep_job;
    statement text;
begin
    -- pg_cron's functions are called through EXECUTE, because they need not exist.
    perform earmark_private.check_cron_is_here('--schedule', (
        select earmark_private.unscheduling_statement() || ' ' || string_agg(format(
            'select cron.schedule_in_database(%L, %L, %L, %s);', j.job_name, j.schedule, j.command,
            coalesce(quote_literal(j.database), 'current_database()')
        ), ' ')
        from earmark.sweep_jobs(every) as j
    ));
    if not (select r.rolcanlogin from pg_roles as r where r.rolname = current_user) then
        raise exception 'role % owns Earmark and cannot log in, so pg_cron could not run its job', current_user
            using errcode = 'MK007', hint = format('alter role %I login;', current_user);
    end if;

    -- A job that pg_cron only updates stays switched off, and keeps the host and port of an earlier server.
    perform earmark_private.remove_sweep_jobs();
    for job in select * from earmark.sweep_jobs(every) loop
        statement := format('select cron.schedule(%L, %L, %L)', job.job_name, job.schedule, job.command);
        execute statement;
    end loop;
    perform earmark_private.record_action('schedule_sweep', extract(epoch from every)::integer || ' seconds');
    return format(
        'pg_cron sweeps every %s seconds as job "%s", starting within a minute.',
        extract(epoch from every)::integer, earmark_private.sweep_job_name()
    );
end;
$$;

comment on function earmark.schedule_sweep is
'Makes pg_cron sweep at this cadence (1 to 60 seconds), drain backlogs, and prune the job''s log. A repeat '
'makes the jobs anew. Where pg_cron is absent, or lives in another database, MK007 says what to run.';
grant execute on function earmark.schedule_sweep to earmark_operator;
