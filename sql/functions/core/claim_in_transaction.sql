create or replace function earmark.claim_in_transaction(
    channel text, max_count integer default 100, key text default null
)
returns setof earmark.message language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    if (earmark_private.load_channel('channel', channel)).kind <> 'participant' then
        perform earmark_private.invalid(
            'channel', 'a participant''s', earmark_private.quoted(channel), 'earmark.claim_messages serves the others.'
        );
    end if;
    return query select * from earmark_private.claim(channel, max_count, lease => null, key => key);
end;
$$;

comment on function earmark.claim_in_transaction is
'As claim_messages, for a participant whose work commits with its answers. It takes no lease, which is cheaper: '
'the sagas'' locks keep other workers away until the transaction ends. Reply to each message, or call fail_message, '
'before you commit. One that is left comes again at once, to any claim, so never call it as a statement that '
'commits by itself before the answers.';
grant execute on function earmark.claim_in_transaction to earmark_worker;
