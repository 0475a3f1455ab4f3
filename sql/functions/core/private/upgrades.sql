create or replace function earmark_private.check_no_old_call_waits()
returns trigger language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
    waiting text;
begin
    -- An upgrade's last act. A transaction that is older than the gate may be waiting inside a function of the old
    -- release, and would go on with it against the new tables. That holds even at the gate: batch calls others.
    select string_agg(l.pid::text, ', ' order by l.pid) into waiting
    from pg_locks as l
    join pg_database as d on d.oid = l.database and d.datname = current_database()
    join pg_class as c on c.oid = l.relation
    where not l.granted and c.relnamespace::regnamespace::text in ('earmark', 'earmark_private', 'earmark_paper')
        and (new.ungated_transactions is null or l.virtualtransaction = any(new.ungated_transactions));
    if waiting is not null then
        raise exception 'calls of the old release wait for this upgrade (process %), so nothing was changed', waiting
            using errcode = 'object_in_use',
            hint = 'Run "earmark migrate". In another tool, commit "earmark sql --gate" first, or stop the callers.';
    end if;
    return null;
end;
$$;
