-- Locks the account or saga that a message, an incident or a chore belongs to. False if, told not to
-- wait, it finds the owner locked. This is all that core knows of the subjects built on it.
create or replace function earmark_private.lock_owner(owner_kind text, owner_id text, wait boolean)
returns boolean language plpgsql as $$
begin
    if owner_kind = 'account' and wait then
        perform from earmark_private.accounts as a where a.account_id = owner_id collate "C" for update;
    elsif owner_kind = 'account' then
        perform from earmark_private.accounts as a where a.account_id = owner_id collate "C" for update skip locked;
    end if;
    return found;
end;
$$;
