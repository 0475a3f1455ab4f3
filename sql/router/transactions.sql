-- A call through PL/Proxy commits by itself, while postgres_fdw reads each node in one snapshot until the caller's
-- transaction ends. earmark.snapshot has the time of the statement that took that snapshot, or `outdated`.

create function earmark_routes.before_write()
returns boolean language plpgsql as $$
begin
    if current_setting('transaction_read_only') = 'on' then
        raise exception 'cannot write through the router in a read-only transaction' using errcode = '25006';
    elsif current_setting('earmark.snapshot', true) <> '' then
        perform set_config('earmark.snapshot', 'outdated', true);
    end if;
    return true;
end;
$$;

create function earmark_routes.may_read()
returns boolean language plpgsql stable as $$
declare
    taken_by constant text := nullif(current_setting('earmark.snapshot', true), '');
    statement constant text := extract(epoch from statement_timestamp())::text;
begin
    if taken_by is null then
        perform set_config('earmark.snapshot', statement, true);
    elsif taken_by = 'outdated' or taken_by <> statement and current_setting('transaction_isolation') ^@ 'read' then
        raise exception 'this transaction has read a view through the router, and would see the same old rows again'
            using errcode = 'MK007',
            hint = 'Commit first, or use autocommit. For several reads and no write, begin with REPEATABLE READ.';
    end if;
    return earmark_routes.node_count() > 0;
end;
$$;

create function earmark_routes.take_turn(subject text)
returns void language sql strict as $$
    -- Two broadcasts about one thing must reach all nodes in the same order.
    select pg_advisory_xact_lock(hashtext('earmark broadcast'), hashtext(subject));
$$;
