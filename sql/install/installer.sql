create function pg_temp.earmark_create_bookkeeping()
returns void
language plpgsql
as $$
begin
    if to_regclass('earmark_private.migrations') is null then
        create schema if not exists earmark;
        create schema if not exists earmark_private;
        create table earmark_private.migrations (
            number integer primary key,
            name text not null,
            checksum text not null,
            applied_at timestamptz not null default now()
        );
    end if;
    if to_regclass('earmark_private.installation') is null then
        create table earmark_private.installation (
            checksum text not null,
            ungated_transactions text[],
            only_row boolean primary key default true check (only_row)
        );
        comment on table earmark_private.migrations is
        'The migrations that were applied. An upgrade locks this table first, and calls wait for it at the gate.';
        comment on table earmark_private.installation is
        'The checksum of all the files last installed, and the transactions that were then open ahead of the gate '
        '(null if there was no gate).';
    end if;
end;
$$;

-- Raises object_in_use if a call of the old release is waiting for this transaction, now and again at the commit.
create function pg_temp.earmark_record_installation(ungated text[])
returns void
language plpgsql
as $$
begin
    if not exists (select from pg_trigger as t where t.tgrelid = to_regclass('earmark_private.installation')) then
        create constraint trigger no_old_call_waits after insert or update on earmark_private.installation
        initially deferred for each row execute function earmark_private.check_no_old_call_waits();
    end if;
    insert into earmark_private.installation (checksum, ungated_transactions)
    values (pg_temp.earmark_checksum(), ungated)
    on conflict (only_row) do update set (checksum, ungated_transactions) = (excluded.checksum, ungated);
    set constraints earmark_private.no_old_call_waits immediate;
    set constraints earmark_private.no_old_call_waits deferred;
    update earmark_private.installation as i set only_row = true where i.only_row;
end;
$$;

-- From PostgreSQL 16 only a role's maker may grant it, and another database's owner may have made Earmark's.
create function pg_temp.earmark_warn_of_foreign_roles()
returns void
language plpgsql
as $$
declare
    roles constant text := (
        select string_agg(quote_ident(r.rolname), ', ' order by r.rolname)
        from pg_roles as r
        where r.rolname ~ '^earmark_(reader|client|cashier|feed|venue|worker|operator)$'
            and not pg_has_role(r.oid, 'member with admin option')
    );
begin
    if current_setting('server_version_num')::integer >= 160000 and roles is not null then
        raise warning 'role % may not grant Earmark''s roles, which another role of this cluster made', current_user
            using hint = format(
                'As that role, or a superuser: grant %s to %I with admin true, inherit false, set false;',
                roles, current_user
            );
    end if;
end;
$$;

create function pg_temp.earmark_apply_files()
returns void
language plpgsql
as $$
declare
    pending constant pg_temp.earmark_files[] := array(
        select f from pg_temp.earmark_files as f
        where f.stage = 'migration' and f.migration not in (select m.number from earmark_private.migrations as m)
        order by f.ordinal
    );
    file pg_temp.earmark_files;
begin
    if cardinality(pending) > 0 then
        perform pg_temp.earmark_clear_the_way();
    end if;
    insert into pg_temp.earmark_before select * from pg_temp.earmark_objects;
    foreach file in array pending loop
        perform pg_temp.earmark_run(file);
    end loop;
    -- What a migration has touched is not thereby defined by today's files.
    delete from pg_temp.earmark_before as b where b.id not in (select o.id from pg_temp.earmark_objects as o);
    update pg_temp.earmark_before as b set written_by = o.written_by
    from pg_temp.earmark_objects as o where (o.kind, o.id) = (b.kind, b.id);

    for file in select * from pg_temp.earmark_files as f where f.stage = 'definitions' order by f.ordinal loop
        perform pg_temp.earmark_run(file);
    end loop;
    perform pg_temp.earmark_hand_on();
    perform pg_temp.earmark_drop_left_overs();
    perform pg_temp.earmark_run(f) from pg_temp.earmark_files as f where f.stage = 'hardening';
end;
$$;

create procedure pg_temp.earmark_install(release text, give_up_after interval, tidy_follows boolean)
language plpgsql
set search_path = pg_catalog, pg_temp
set check_function_bodies = off
set standard_conforming_strings = on
set client_min_messages = warning
set lock_timeout = '5min'
set jit = off
as $$
declare
    deadline timestamptz;
    started timestamptz;
    is_first boolean;
    changes boolean;
    ungated text[];
    default_privileges text[];
    statement text;
begin
    perform pg_temp.earmark_take_turn();
    set local lock_timeout = '500ms';
    deadline := clock_timestamp() + give_up_after;
    default_privileges := pg_temp.earmark_suspend_default_privileges();
    perform pg_temp.earmark_create_bookkeeping();
    perform pg_temp.earmark_refuse_mismatch(release);
    is_first := not exists (select from earmark_private.migrations);
    changes := not pg_temp.earmark_is_installed();
    if exists (select from pg_temp.earmark_gated) then
        ungated := pg_temp.earmark_open_transactions();
    end if;

    -- A call that got in ahead of the gate, and is found waiting, must finish on the old release. Then try again.
    loop
        started := clock_timestamp();
        begin
            perform pg_temp.earmark_lock(changes or to_regnamespace('earmark_gate') is not null, deadline);
            perform pg_temp.earmark_restore_gated();
            perform pg_temp.earmark_drop_gate();
            perform pg_temp.earmark_apply_files();
            if changes then
                perform pg_temp.earmark_record_installation(ungated);
            end if;
            exit;
        exception when object_in_use then
            if started >= deadline then
                raise;
            end if;
        end;
        perform pg_sleep_for(least(clock_timestamp() - started, deadline - clock_timestamp()));
    end loop;
    if is_first then
        perform pg_temp.earmark_warn_of_foreign_roles();
    end if;
    if not tidy_follows then
        perform pg_temp.earmark_drop_unused_forwarders();
    end if;
    foreach statement in array default_privileges loop
        execute statement;
    end loop;
end;
$$;
