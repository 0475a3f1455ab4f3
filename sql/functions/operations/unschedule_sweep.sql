create or replace function earmark.unschedule_sweep()
returns boolean language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    statement text := format(
        'select cron.unschedule(jobid) from cron.job where jobname in (%L, %L);',
        earmark_private.sweep_job_name(), earmark_private.sweep_job_name() || ' (prune)'
    );
    removed integer;
begin
    if not earmark_private.is_cron_loaded() then
        return false;
    end if;
    perform earmark_private.check_cron_is_here('--unschedule', statement);
    execute statement;
    get diagnostics removed = row_count;
    if removed > 0 then
        perform earmark_private.record_action('unschedule_sweep', null);
    end if;
    return removed > 0;
end;
$$;

comment on function earmark.unschedule_sweep is 'Removes the jobs that schedule_sweep made. False if there were none.';
grant execute on function earmark.unschedule_sweep to earmark_operator;
