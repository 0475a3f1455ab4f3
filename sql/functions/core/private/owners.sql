-- All that core knows of the subjects built on it.

-- Locks the account or saga that a message, an incident or a chore belongs to. False if, told not to
-- wait, it finds the owner locked. An event's key has no row to lock: see event_queues.sql.
create or replace function earmark_private.lock_owner(owner_kind text, owner_id text, wait boolean)
returns boolean language plpgsql as $$
begin
    if owner_kind = 'account' and wait then
        perform from earmark_private.accounts as a where a.account_id = owner_id collate "C" for update;
    elsif owner_kind = 'account' then
        perform from earmark_private.accounts as a where a.account_id = owner_id collate "C" for update skip locked;
    elsif owner_kind = 'saga' and wait then
        perform from earmark_private.sagas as s where s.saga_id = owner_id collate "C" for update;
    elsif owner_kind = 'saga' then
        perform from earmark_private.sagas as s where s.saga_id = owner_id collate "C" for update skip locked;
    else
        return owner_kind = 'event';
    end if;
    return found;
end;
$$;

-- A message of this locked owner has gone without an answer, which makes a saga `waiting`.
create or replace function earmark_private.note_silence(
    context earmark_private.config, owner_kind text, owner_id text
)
returns void language plpgsql as $$
begin
    if context.subscribed_to_sagas and owner_kind = 'saga' then
        perform earmark_private.announce_saga(context, owner_id);
    end if;
end;
$$;
