-- All that core knows of the subjects built on it. An owner is the account or saga that a message, an incident or
-- a due item belongs to.

create or replace function earmark_private.owner_of(owner_kind text, owner_id text)
returns earmark_private.owner language sql immutable as $$
    select (owner_kind, owner_id)::earmark_private.owner;
$$;

create or replace function earmark_private.lock_owner(owner_kind text, owner_id text, wait boolean)
returns boolean language plpgsql as $$
begin
    -- False if, told not to wait, it finds the owner locked. An event's key has no row to lock: see lock_queue.
    -- Nor has the sweep's shared work, which locks rows of its own.
    if owner_kind = 'account' and wait then
        perform from earmark_private.accounts as a where a.account_id = owner_id collate "C" for update;
    elsif owner_kind = 'account' then
        perform from earmark_private.accounts as a where a.account_id = owner_id collate "C" for update skip locked;
    elsif owner_kind = 'saga' and wait then
        perform from earmark_private.sagas as s where s.saga_id = owner_id collate "C" for update;
    elsif owner_kind = 'saga' then
        perform from earmark_private.sagas as s where s.saga_id = owner_id collate "C" for update skip locked;
    else
        return owner_kind in ('event', 'shared');
    end if;
    return found;
end;
$$;

create or replace function earmark_private.lock_holder(owner_kind text, owner_id text)
returns bigint language plpgsql as $$
declare
    owners regclass;
    marked_by xid;
    holder bigint;
begin
    -- The id of the transaction that has the owner locked, or null. It takes no lock, so it is a hint.
    if owner_kind = 'account' then
        select a.tableoid, a.xmax into owners, marked_by
        from earmark_private.accounts as a where a.account_id = owner_id collate "C";
    elsif owner_kind = 'saga' then
        select s.tableoid, s.xmax into owners, marked_by
        from earmark_private.sagas as s where s.saga_id = owner_id collate "C";
    end if;
    if marked_by is null or marked_by = '0' then
        return null;
    end if;

    holder := earmark_private.open_transaction(marked_by);
    -- A holder that writes inside a savepoint leaves a multixact's id there, and SQL cannot tell which kind it is.
    if holder is null and mxid_age(marked_by) > 0 then
        select min(earmark_private.open_transaction(member.xid)) into holder
        from (
            select marked_by as id from pg_class as c
            where c.oid = owners and mxid_age(marked_by) <= mxid_age(c.relminmxid)
            offset 0
        ) as multixact
        cross join pg_get_multixact_members(multixact.id) as member;
    end if;
    return holder;
end;
$$;

create or replace function earmark_private.note_silence(
    context earmark_private.config, owner_kind text, owner_id text
)
returns void language plpgsql as $$
begin
    -- A message of this locked owner has gone without an answer, which makes a saga `waiting`.
    if context.subscribed_to_sagas and owner_kind = 'saga' then
        perform earmark_private.announce_saga(context, owner_id);
    end if;
end;
$$;
