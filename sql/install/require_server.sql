do $$
begin
    if pg_catalog.current_setting('server_version_num')::integer < 150000 then
        raise exception 'Earmark needs PostgreSQL 15 or later, and this server is %',
            pg_catalog.current_setting('server_version')
            using errcode = 'MK007';
    end if;
end;
$$;
