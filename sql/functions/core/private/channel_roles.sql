create or replace function earmark_private.check_channel_role(context earmark_private.config, channel text)
returns void language plpgsql stable as $$
#variable_conflict use_variable
declare
    -- current_user is Earmark's owner here. The setting still has the role that the session has taken.
    caller name := coalesce(nullif(current_setting('role'), 'none'), session_user);
    required text;
begin
    if not context.has_channel_roles then
        return;
    end if;
    required := (select c.role from earmark_private.channels as c where c.channel = channel collate "C");
    if required is not null and not exists (
        select from pg_catalog.pg_roles as r
        where r.rolname in (required::name, 'earmark_operator', current_user) and pg_has_role(caller, r.oid, 'usage')
    ) then
        raise exception 'permission denied for channel %: it is served by role %, and % is no member',
            earmark_private.quoted(channel), earmark_private.quoted(required), earmark_private.quoted(caller)
            using errcode = 'insufficient_privilege', hint = 'Grant that role, or change it with earmark.set_channel.';
    end if;
end;
$$;
