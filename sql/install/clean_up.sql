-- A pooled connection goes on to serve others, so nothing of the installer may stay in its session.
drop procedure pg_temp.earmark_install;
drop function pg_temp.earmark_create_bookkeeping;
drop function pg_temp.earmark_suspend_default_privileges;
drop function pg_temp.earmark_drop_left_overs;
drop function pg_temp.earmark_hand_on_grants;
drop function pg_temp.earmark_run;
drop function pg_temp.earmark_define;
drop function pg_temp.earmark_set_aside;
drop function pg_temp.earmark_lock;
drop function pg_temp.earmark_holders;
drop function pg_temp.earmark_hold_off_vacuum;
drop function pg_temp.earmark_try_locks;
drop function pg_temp.earmark_lock_one;
drop function pg_temp.earmark_refuse_mismatch;
drop view pg_temp.earmark_left_over, pg_temp.earmark_objects;
drop table pg_temp.earmark_before, pg_temp.earmark_files;

do $$
begin
    perform pg_catalog.set_config('role', pg_catalog.current_setting('earmark.installing_role'), true);
end;
$$;
