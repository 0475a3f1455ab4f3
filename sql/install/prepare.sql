do $$
begin
    if pg_catalog.current_setting('server_version_num')::integer < 150000 then
        raise exception 'Earmark needs PostgreSQL 15 or later, and this server is %',
            pg_catalog.current_setting('server_version')
            using errcode = 'MK007';
    elsif pg_catalog.to_regnamespace('earmark_router') is not null then
        raise exception 'database % is a router, which holds no data', pg_catalog.current_database()
            using errcode = 'MK007', hint = 'The command earmark migrate upgrades its nodes, and then the router.';
    end if;
end;
$$;

-- Earmark's functions run as their owner, so whoever upgrades it, what is new must have that owner too.
do $$
declare
    owner name := (
        select pg_catalog.pg_get_userbyid(c.relowner)
        from pg_catalog.pg_class as c
        join pg_catalog.pg_namespace as n on n.oid = c.relnamespace
        where n.nspname = 'earmark_private' and c.relname = 'migrations'
    );
begin
    perform pg_catalog.set_config('earmark.installing_role', pg_catalog.current_setting('role'), true);
    if owner <> current_user then
        perform pg_catalog.set_config('role', owner, true);
    end if;
exception when insufficient_privilege then
    raise exception 'Earmark belongs to role %, and % may not act as it', owner, current_user
        using errcode = '42501', hint = 'Connect as that role, or as a member of it.';
end;
$$;
