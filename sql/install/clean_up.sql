-- A pooled connection goes on to serve others, so nothing of the installer may stay in its session.
do $$
begin
    execute (
        select 'drop routine ' || pg_catalog.string_agg(p.oid::pg_catalog.regprocedure::text, ', ')
        from pg_catalog.pg_proc as p
        where p.pronamespace = pg_catalog.pg_my_temp_schema() and pg_catalog.starts_with(p.proname, 'earmark_')
    );
    drop view pg_temp.earmark_forwarders, pg_temp.earmark_gated;
    drop table pg_temp.earmark_files;
    if pg_catalog.to_regclass('pg_temp.earmark_before') is not null then
        drop view pg_temp.earmark_left_over, pg_temp.earmark_objects;
        drop table pg_temp.earmark_before;
    end if;
    perform pg_catalog.set_config('role', pg_catalog.current_setting('earmark.installing_role'), true);
end;
$$;
