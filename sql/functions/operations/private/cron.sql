-- The pg_cron jobs: their names and commands, and whether pg_cron can be reached from here.

create or replace function earmark_private.sweep_job_name()
returns text language sql stable as $$
    select 'earmark sweep ' || current_database();
$$;

create or replace function earmark_private.unscheduling_statement()
returns text language sql stable as $$
    select format(
        'select cron.unschedule(jobid) from cron.job where jobname in (%L, %L, %L);',
        earmark_private.sweep_job_name(), earmark_private.sweep_job_name() || ' (prune)',
        earmark_private.sweep_job_name() || ' (watch)'
    );
$$;

create or replace function earmark_private.remove_sweep_jobs()
returns boolean language plpgsql as $$
declare
    removed integer;
begin
    -- False if there were none. Callers take turns, or the second would fail on a job that the first has removed.
    perform pg_advisory_xact_lock(hashtextextended(earmark_private.sweep_job_name(), 0));
    execute earmark_private.unscheduling_statement();
    get diagnostics removed = row_count;
    return removed > 0;
end;
$$;

create or replace function earmark_private.sweep_jobs_for(every interval, cron_version text)
returns setof earmark.sweep_job language plpgsql stable as $$
declare
    seconds numeric := extract(epoch from every);
    name text := earmark_private.sweep_job_name();
    end_of_minute constant text := 'date_trunc(''minute'', now()) + interval ''1 minute''';
    has_seconds boolean := string_to_array(substring(cron_version from '^\d+\.\d+'), '.')::integer[] >= '{1,5}';
begin
    -- The jobs for a version of pg_cron. Before 1.5 it knows no seconds, so a job each minute keeps the cadence.
    if (seconds between 1 and 60 and seconds = trunc(seconds)) is not true then
        perform earmark_private.invalid(
            'every', 'whole seconds from 1 to 60', every::text, 'The default is 5 seconds.'
        );
    end if;
    return next (
        name,
        case when has_seconds and seconds < 60 then seconds::integer || ' seconds' else '* * * * *' end,
        format('call earmark_private.keep_sweeping(%L, %s)', seconds::integer || ' seconds', case
            when has_seconds then format('now() + interval %L', seconds::integer || ' seconds')
            else end_of_minute
        end),
        current_database()::text
    );
    return next (
        name || ' (prune)', '17 * * * *'::text,
        -- By command, which this one matches too, because a job that is made anew has a new id. By runid,
        -- because a run that could not connect has no times.
        'delete from cron.job_run_details '
        'where command ~ ''earmark_private.keep_sweeping|earmark_private.watch_sweep'' '
        'and runid <= (select max(runid) from cron.job_run_details '
        'where start_time < now() - interval ''1 day'')'::text,
        null::text
    );
    return next (
        name || ' (watch)', '* * * * *'::text, format('call earmark_private.watch_sweep(%s)', end_of_minute),
        current_database()::text
    );
end;
$$;

create or replace function earmark_private.is_cron_loaded()
returns boolean language plpgsql stable as $$
begin
    -- Is pg_cron loaded in this server? Its settings exist only then, even for a role that may not read them.
    return current_setting('cron.database_name', true) is not null;
exception when insufficient_privilege then
    return true;
end;
$$;

create or replace function earmark_private.check_cron_is_here(option text, elsewhere text)
returns void language plpgsql stable as $$
begin
    -- Raises unless pg_cron can be called from here. `elsewhere` is the SQL to run in its own database instead.
    if not earmark_private.is_cron_loaded() then
        raise exception 'pg_cron is not loaded in this server'
            using errcode = 'MK007',
            hint = 'Run "earmark sweep --loop", or call earmark.sweep() every few seconds from any scheduler. '
            'To use pg_cron, add it to shared_preload_libraries and create the extension.';
    elsif not exists (select from pg_catalog.pg_extension as e where e.extname = 'pg_cron') then
        raise exception 'pg_cron is not installed in database %, and SQL cannot reach another', current_database()
            using errcode = 'MK007',
            hint = format(
                'Run "earmark sweep %s --cron-database NAME", naming the database in cron.database_name. Role %I needs '
                'USAGE on schema cron there, and EXECUTE on cron.schedule_in_database. Or run there, as that role: %s',
                option, current_user, elsewhere
            );
    elsif not has_schema_privilege('cron', 'usage') then
        raise exception 'role % owns Earmark and may not use pg_cron', current_user
            using errcode = 'MK007', hint = format('As a superuser: grant usage on schema cron to %I;', current_user);
    end if;
end;
$$;
