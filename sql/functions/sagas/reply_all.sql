-- Checks the list's form. What each reply says is checked in its turn.
create or replace function earmark_private.checked_replies(replies jsonb)
returns earmark_private.reply[] language plpgsql stable as $$
declare
    fields text[] := array['message_id', 'outcome', 'result', 'error'];
    hint text := 'Write [{"message_id": "...", "outcome": "succeeded", "result": {}, "error": null}].';
begin
    if jsonb_typeof(replies) is distinct from 'array' then
        perform earmark_private.invalid('replies', 'a JSON array', jsonb_typeof(replies), hint);
    elsif jsonb_array_length(replies) > 1000 then
        raise exception 'replies must hold at most 1000 replies, got %', jsonb_array_length(replies)
            using errcode = 'MK006', hint = 'Send them in several calls.';
    end if;
    perform case
        when jsonb_typeof(r) <> 'object' then earmark_private.invalid('each reply', 'an object', jsonb_typeof(r), hint)
        when r - fields <> '{}' then earmark_private.invalid(
            'each key of a reply', 'one of ' || array_to_string(fields, ', '),
            earmark_private.quoted((select min(k) from jsonb_object_keys(r - fields) as k)), hint
        )
    end
    from jsonb_array_elements(replies) as r;

    return array(
        select (r.message_id, r.outcome, r.result, r.error, o.saga_id)::earmark_private.reply
        from jsonb_to_recordset(replies) as r (message_id uuid, outcome text, result jsonb, error text)
        cross join earmark_private.saga_of(r.message_id) as o
    );
exception when invalid_text_representation then
    raise exception 'each message_id must be a uuid: %', earmark_private.plain_text(sqlerrm, 200)
        using errcode = 'MK001', hint = 'Pass the one from claim_messages.';
end;
$$;

create or replace function earmark.reply_all(replies jsonb)
returns setof text language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    list earmark_private.reply[] := earmark_private.checked_replies(replies);
begin
    perform from earmark_private.sagas as s
    where s.saga_id = any(array(select r.saga_id from unnest(list) as r))
    order by s.saga_id
    for update;
    return query select * from earmark_private.take_replies(list);
end;
$$;

comment on function earmark.reply_all is
'Gives up to 1,000 replies, each an object of reply''s arguments in which null means the default. It ends as the '
'single calls would in the same order, and returns a row for each: applied, duplicate or held. If one would '
'raise, it raises, and none counts.';
grant execute on function earmark.reply_all to earmark_worker;
