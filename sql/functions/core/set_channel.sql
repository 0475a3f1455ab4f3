create or replace function earmark_private.checked_supports(target earmark_private.channels, supports text[])
returns text[] language plpgsql stable as $$
begin
    if cardinality(supports) > 0 and (target.kind <> 'venue' or target.fills_at is not null) then
        perform earmark_private.invalid(
            'channel', 'a venue that is not a paper one, to take supports', earmark_private.quoted(target.channel),
            'A paper venue takes stops and amounts as it is.'
        );
    end if;
    return (
        select array_agg(distinct earmark_private.checked_keyword('supports', word, '{amount,stop}'))
        from unnest(supports) as word
    );
end;
$$;

create or replace function earmark.set_channel(channel text, supports text[] default null, role text default null)
returns setof earmark.channels rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
    target earmark_private.channels;
begin
    if role <> '' and not exists (select from pg_catalog.pg_roles as r where r.rolname::text = role) then
        perform earmark_private.not_found('role', role, 'CREATE ROLE makes one. Pass its name without quotes.');
    end if;
    perform earmark_private.lock_channels(exclusive => true);
    target := earmark_private.load_channel('channel', channel);
    if supports is not null then
        target.supports := earmark_private.checked_supports(target, supports);
    end if;
    target.role := nullif(coalesce(role, target.role), '');

    update earmark_private.channels as c
    set supports = target.supports, role = target.role
    where c.channel = target.channel and (c.supports, c.role) is distinct from (target.supports, target.role);
    if found then
        perform earmark_private.note_channels();
        perform earmark_private.record_action(
            'set_channel', channel, concat_ws(', ', 'supports ' || target.supports::text, 'role ' || target.role)
        );
    end if;
    return query select * from earmark.channels as c where c.channel = target.channel;
end;
$$;

comment on function earmark.set_channel is
'supports lists what a venue does itself, of stop and amount, for orders placed from now on. With a role, only its '
'members and operators may claim, answer and report on the channel. NULL leaves either as it is, and an empty '
'one clears it.';
grant execute on function earmark.set_channel to earmark_operator;
