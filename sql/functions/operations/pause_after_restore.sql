create or replace function earmark.pause_after_restore(note text)
returns setof earmark.channels
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    -- A paper venue was restored along with its messages, and an event is harmless to repeat.
    outside text[] := array(
        select c.channel from earmark_private.channels as c where c.kind <> 'subscriber' and c.fills_at is null
    );
    owner record;
begin
    -- A copy cannot know what the original sent after the backup. A message that looks unclaimed in it would be sent
    -- without a look-up, and a cancel would release its order's money without asking the venue.
    perform earmark_private.record_action('pause_after_restore', null, earmark_private.checked_note(note));
    perform earmark_private.set_paused(c.channel, true) from earmark_private.channels as c where not c.paused;

    for owner in
        select distinct m.owner_kind, m.key
        from earmark_private.messages as m
        where m.channel = any(outside) and m.attempt = 0
        order by m.owner_kind, m.key
    loop
        perform earmark_private.lock_owner(owner.owner_kind, owner.key, true);
        update earmark_private.messages as m
        set attempt = 1
        where m.key = owner.key and m.owner_kind = owner.owner_kind and m.channel = any(outside) and m.attempt = 0;
    end loop;
    perform earmark_private.lift_deadlines();
    return query select * from earmark.channels as c order by c.channel;
end;
$$;

comment on function earmark.pause_after_restore is
'Makes a restored or branched copy safe: pauses every channel, and counts each unclaimed command and step as '
'delivered once, since the original may have sent it. No timeout turns back a saga that is live now. Call it before '
'anything else uses the copy.';
grant execute on function earmark.pause_after_restore to earmark_operator;
