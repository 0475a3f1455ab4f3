-- A pooled connection goes on to serve others, so nothing of the installer may stay in its session.
drop routine pg_temp.earmark_install;
drop routine pg_temp.earmark_create_bookkeeping;
drop routine pg_temp.earmark_drop_left_overs;
drop routine pg_temp.earmark_hand_on_grants;
drop routine pg_temp.earmark_run;
drop routine pg_temp.earmark_define;
drop routine pg_temp.earmark_set_aside;
drop routine pg_temp.earmark_lock;
drop routine pg_temp.earmark_try_locks;
drop routine pg_temp.earmark_refuse_mismatch;
drop view pg_temp.earmark_left_over, pg_temp.earmark_objects;
drop table pg_temp.earmark_before, pg_temp.earmark_files;
