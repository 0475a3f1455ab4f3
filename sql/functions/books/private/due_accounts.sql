-- The sweep's two lists of accounts that are behind: an action has been recorded or voided, or one's time has come.
-- They have every account, since only a look under its lock can tell that it holds nothing.

create or replace view earmark_private.due_changed_actions as
select
    (
        -- Never after the clock, even if that has been set back.
        select least(c.actions_changed_at, coalesce(c.clock, now())) from earmark_private.config as c
        where c.only_row
    ) as due_at,
    'account' as owner_kind,
    a.account_id as owner_id,
    '' collate "C" as subject  -- noqa: RF03
from earmark_private.accounts as a
where a.actions_version < (
    select c.actions_version from earmark_private.config as c
    where c.only_row
);

create or replace view earmark_private.due_action_times as
select
    a.next_action_at as due_at,
    'account' as owner_kind,
    a.account_id as owner_id,
    '' collate "C" as subject  -- noqa: RF03
from earmark_private.accounts as a
where a.next_action_at is not null;

create or replace function earmark_private.do_actions(context earmark_private.config, items earmark_private.due_item[])
returns integer language plpgsql as $$
declare
    behind earmark_private.accounts[] := array(
        select a from earmark_private.accounts as a
        where a.account_id = any(array(select i.owner_id from unnest(items) as i))
            and earmark_private.is_behind(context, a)
    );
begin
    if cardinality(behind) > 0 then
        perform earmark_private.bring_up(context, behind);
    end if;
    return cardinality(behind);
end;
$$;
