create or replace function earmark.unschedule_sweep()
returns boolean language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    if not earmark_private.is_cron_loaded() then
        return false;
    end if;
    perform earmark_private.check_cron_is_here('--unschedule', earmark_private.unscheduling_statement());
    if not earmark_private.remove_sweep_jobs() then
        return false;
    end if;
    perform earmark_private.record_action('unschedule_sweep', null);
    return true;
end;
$$;

comment on function earmark.unschedule_sweep is 'Removes the jobs that schedule_sweep made. False if there were none.';
grant execute on function earmark.unschedule_sweep to earmark_operator;
