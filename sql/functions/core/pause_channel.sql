create or replace function earmark.pause_channel(channel text)
returns setof earmark.channels rows 1
language sql security definer set search_path = pg_catalog, pg_temp as $$
    select earmark_private.set_paused(pause_channel.channel, true);
    select * from earmark.channels as c where c.channel = pause_channel.channel collate "C";
$$;

comment on function earmark.pause_channel is
'Stops handing out a channel''s messages. They are still written, and answers are still taken. The cancels '
'of a halt still leave.';
grant execute on function earmark.pause_channel to earmark_operator;

create or replace function earmark.resume_channel(channel text)
returns setof earmark.channels rows 1
language sql security definer set search_path = pg_catalog, pg_temp as $$
    select earmark_private.set_paused(resume_channel.channel, false);
    select * from earmark.channels as c where c.channel = resume_channel.channel collate "C";
$$;

comment on function earmark.resume_channel is 'Hands out a paused channel''s messages again.';
grant execute on function earmark.resume_channel to earmark_operator;
