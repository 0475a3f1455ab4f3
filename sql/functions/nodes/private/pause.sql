-- A split pauses all writes, whoever makes them, by a trigger on each table. The pause outlives the command.

create or replace function earmark_private.refuse_while_split()
returns trigger language plpgsql as $$
begin
    if current_setting('earmark.splitting', true) = 'on' and pg_has_role(session_user, current_user, 'member') then
        return null;
    end if;
    raise exception 'the cluster is being split, and takes no writes' using errcode = '08006',
        hint = 'Try again. If earmark cluster split was interrupted, run it again.';
end;
$$;

create or replace function earmark_private.pause_writes(target regclass, paused boolean)
returns void language plpgsql as $$
declare
    was_paused constant boolean := exists (
        select from pg_catalog.pg_trigger as t
        where t.tgrelid = target and t.tgname = 'paused_for_split' and t.tgenabled <> 'D'
    );
begin
    -- A change waits for the table's writers. Take one table in a transaction, so that it cannot deadlock with them.
    if paused and not was_paused then
        execute format(
            'create or replace trigger paused_for_split before insert or update or delete on %s '
            'execute function earmark_private.refuse_while_split()', target
        );
    elsif was_paused and not paused then
        -- Dropping it would wait for readers too.
        execute format('alter table %s disable trigger paused_for_split', target);
    end if;
end;
$$;
