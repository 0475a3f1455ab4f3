-- Claims and sweeps pass over locked owners, and SKIP LOCKED never joins the queue for a lock. An owner that is busy,
-- passed from one short transaction to the next, would never get its turn. So before it locks anything else, a claim
-- or a pass queues for one owner. It does not queue behind a long lock: one that has outlasted such a wait already.

create or replace function earmark_private.open_transaction(id xid)
returns bigint language plpgsql as $$
declare
    first_unfinished xid8 := pg_snapshot_xmax(pg_current_snapshot());
    full_id bigint := first_unfinished::text::bigint + age(first_unfinished::xid) - age(id);
begin
    -- The 64-bit form of the id, if that transaction or subtransaction is still open. Otherwise null.
    return case
        when full_id < 3 then null
        when full_id >= first_unfinished::text::bigint then full_id
        when pg_xact_status(full_id::text::xid8) = 'in progress' then full_id
    end;
end;
$$;

create or replace function earmark_private.is_under_long_lock(owner_kind text, owner_id text)
returns boolean language plpgsql as $$
declare
    holder bigint := earmark_private.lock_holder(owner_kind, owner_id);
begin
    if holder is null then
        return false;
    end if;
    -- A horizon in the future came with a restore from another server.
    return (
        select holder < h.last_value and h.last_value <= pg_snapshot_xmax(pg_current_snapshot())::text::bigint
        from earmark_private.long_lock_horizon as h
    );
end;
$$;

create or replace function earmark_private.may_queue()
returns boolean language sql as $$
    -- A transaction with no id has locked no row, so its wait closes no cycle and holds up nobody. Above
    -- READ COMMITTED, the wait would only end in a serialization failure.
    select pg_current_xact_id_if_assigned() is null and current_setting('transaction_isolation') = 'read committed';
$$;

create or replace function earmark_private.wait_until_unlocked(owner_kind text, owner_id text, patience interval)
returns boolean language plpgsql set lock_timeout = 0 as $$
begin
    -- False if the wait ran out. The lock is given back at once: if this subtransaction kept it, the caller's update
    -- of the row would make a multixact.
    perform set_config('lock_timeout', ceil(1000 * extract(epoch from patience))::text, true);
    perform earmark_private.lock_owner(owner_kind, owner_id, true);
    raise sqlstate 'P0002';
exception
    when sqlstate 'P0002' then
        return true;
    when lock_not_available then
        return false;
end;
$$;

create or replace function earmark_private.queue_for_owner(owner earmark_private.owner, longest interval)
returns boolean language plpgsql as $$
declare
    owner_kind text := owner.owner_kind;
    owner_id text := owner.owner_id;
    patience interval := interval '200 ms';
    give_up_at timestamptz := clock_timestamp() + longest;
    holder bigint;
begin
    -- Locks the owner unless that takes more than about `longest`. Only for a caller that may_queue.
    -- After a wait the row is free, and the next in the queue has yet to wake, so one round is the rule.
    while not earmark_private.lock_owner(owner_kind, owner_id, false) loop
        holder := earmark_private.lock_holder(owner_kind, owner_id);
        if clock_timestamp() >= give_up_at or earmark_private.is_under_long_lock(owner_kind, owner_id) then
            return false;
        end if;
        -- Our own id is taken before the wait, so whoever has a lower one and is still open has outlasted it.
        perform pg_current_xact_id();
        continue when earmark_private.wait_until_unlocked(owner_kind, owner_id, patience);
        if earmark_private.lock_holder(owner_kind, owner_id) = holder then
            perform setval('earmark_private.long_lock_horizon', pg_current_xact_id()::text::bigint);
            return false;
        end if;
        -- The lock has changed hands, so the queue moves, and is only long.
        patience := greatest(give_up_at - clock_timestamp(), '1 ms');
    end loop;
    return true;
end;
$$;
