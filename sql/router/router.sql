-- All that a router stores. Its routes are in the schema earmark_routes, which each build makes anew.
create extension if not exists plproxy;
create extension if not exists postgres_fdw;
create schema if not exists earmark;
create schema if not exists earmark_paper;
create schema if not exists earmark_router;

create table if not exists earmark_router.cluster (
    cluster_id uuid not null,
    split_stage text check (split_stage in ('copying', 'pruning', 'resuming')),
    totals jsonb,
    copies text[],
    only_row boolean primary key default true check (only_row)
);

comment on table earmark_router.cluster is
'Which cluster this is. During a split: how far it has come, the totals of the books before it, and the copy_id of '
'each new node.';

create table if not exists earmark_router.nodes (
    node integer primary key,
    dsn text not null
);

comment on table earmark_router.nodes is 'The address of each node, with no login.';

create or replace procedure earmark_router.map_login(login name, node_login text, password text)
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
    server record;
begin
    -- The password is in no message, since the context of an error would show the statement.
    for server in select s.srvname from pg_foreign_server as s where s.srvname ~ '^earmark_node(s|_[0-9]+)$' loop
        execute format('drop user mapping if exists for %I server %I', login, server.srvname);
        execute format(
            'create user mapping for %I server %I options (%s)', login, server.srvname, concat_ws(
                ', ', 'user ' || quote_literal(node_login), 'password ' || quote_literal(password),
                case when server.srvname <> 'earmark_nodes' then 'password_required ''false''' end
            )
        );
    end loop;
exception when others or query_canceled then
    raise exception 'the login of % was not stored: %', login, sqlerrm using errcode = sqlstate;
end;
$$;

create or replace procedure earmark_router.make_servers(addresses jsonb, partitions text[])
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
    logins constant jsonb := (
        select jsonb_object_agg(m.usename, (
            select jsonb_object_agg(o.option_name, o.option_value) from pg_options_to_table(m.umoptions) as o
        ))
        from pg_user_mappings as m
        where m.srvname = 'earmark_nodes' and m.umuser <> 0
    );
    server name;
    login text;
begin
    -- PL/Proxy has one server for all nodes, and postgres_fdw has one for each. Each element is a node's libpq options,
    -- as an object and as a string. With a mapping for public, PL/Proxy logs in under the caller's name. postgres_fdw
    -- must have none: it would log in as the server's own user.
    for server in select s.srvname from pg_foreign_server as s where s.srvname ~ '^earmark_node(s|_[0-9]+)$' loop
        execute format('drop server %I cascade', server);
    end loop;
    execute format('create server earmark_nodes foreign data wrapper plproxy options (%s)', (
        select string_agg(format('p%s %L', p.place - 1, p.dsn), ', ')
        from unnest(partitions) with ordinality as p (dsn, place)
    ));
    create user mapping for public server earmark_nodes;
    for node in 0..cardinality(partitions) - 1 loop
        server := 'earmark_node_' || node;
        execute format(
            'create server %I foreign data wrapper postgres_fdw'
            ' options (updatable ''false'', truncatable ''false'', async_capable ''true'', fetch_size ''1000'', %s)',
            server, (select string_agg(format('%I %L', o.key, o.value), ', ') from jsonb_each_text(addresses -> node) as o)
        );
    end loop;
    for login in select jsonb_object_keys(logins) loop
        call earmark_router.map_login(login::name, logins -> login ->> 'user', logins -> login ->> 'password');
    end loop;
end;
$$;

create or replace procedure earmark_router.map_other_logins()
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
    login name;
begin
    -- Each goes by its own name and with no password, which is enough where the nodes ask for none.
    for login in
        select r.rolname from pg_roles as r
        where r.rolcanlogin and has_schema_privilege(r.oid, 'earmark', 'usage')
            and not exists (select from pg_user_mappings as m where m.srvname = 'earmark_nodes' and m.umuser = r.oid)
    loop
        call earmark_router.map_login(login, login, null);
    end loop;
end;
$$;

revoke all on all routines in schema earmark_router from public;
