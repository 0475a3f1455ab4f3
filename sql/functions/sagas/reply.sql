create or replace function earmark.reply(
    message_id uuid, outcome text, result jsonb default '{}', error text default null,
    fenced boolean default false
)
returns text language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
    saga earmark_private.sagas;
    message earmark_private.messages;
    context earmark_private.config;
    change earmark_private.saga_change;
begin
    select * into saga
    from earmark_private.sagas as s
    where s.saga_id = (select o.saga_id from earmark_private.saga_of(message_id) as o)
    for update of s;
    context := earmark_private.context();
    if saga.is_elaborate or context.has_channel_roles then
        perform earmark_private.check_may_reply(context, message_id);
        saga := earmark_private.catch_up(context, saga);
    end if;
    select * into message from earmark_private.messages as m where m.message_id = message_id;

    change := earmark_private.decide_reply(
        saga, earmark_private.definition_of(saga), message, context.clock, message_id, outcome, result, error, fenced
    );
    perform earmark_private.write_sagas(context, array[change]);
    if saga.is_elaborate then
        perform earmark_private.catch_up(context, change.saga);
    end if;
    return change.outcome;
end;
$$;

comment on function earmark.reply is
'Answers a step or a compensation: succeeded or failed. Returns applied, duplicate, or held for an answer that '
'contradicts an earlier one. Readers see the error, and not the result. fenced says that an inbox keeps the step '
'and its compensation in order, so a late success opens no incident.';
grant execute on function earmark.reply to earmark_worker;
