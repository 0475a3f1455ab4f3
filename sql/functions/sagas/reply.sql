create or replace function earmark.reply(
    message_id uuid, outcome text, result jsonb default '{}', error text default null
)
returns text language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
    saga earmark_private.sagas;
    message earmark_private.messages;
begin
    outcome := earmark_private.checked_keyword('outcome', outcome, '{succeeded,failed}');
    result := earmark_private.checked_result(result);
    error := earmark_private.plain_text(error);

    select * into saga
    from earmark_private.sagas as s
    where s.saga_id = (select o.saga_id from earmark_private.saga_of(message_id) as o)
    for update of s;
    if not found then
        perform earmark_private.not_found(
            'message_id', message_id::text, 'reply answers a saga''s message. earmark.ack_message answers an event.'
        );
    end if;

    select * into message from earmark_private.messages as m where m.message_id = message_id;
    if not found then
        return earmark_private.answer_again(earmark_private.context(), saga, message_id, outcome, result, error);
    end if;
    perform earmark_private.take_answer(earmark_private.context(), saga, message, outcome, result, error);
    return 'applied';
end;
$$;

comment on function earmark.reply is
'Answers a step or a compensation: succeeded or failed. Returns applied, duplicate, or held for an answer that '
'contradicts an earlier one. Readers see the error, and not the result.';
grant execute on function earmark.reply to earmark_worker;
