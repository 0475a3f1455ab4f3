create or replace function earmark.pause_channel(channel text)
returns setof earmark.channels rows 1
language sql security definer set search_path = pg_catalog, pg_temp as $$
    select c.channel, c.kind, c.topics, c.paused from earmark_private.set_paused(pause_channel.channel, true) as c;
$$;

comment on function earmark.pause_channel is
'Stops handing out a channel''s messages. They are still written, and answers are still taken.';
grant execute on function earmark.pause_channel to earmark_operator;

create or replace function earmark.resume_channel(channel text)
returns setof earmark.channels rows 1
language sql security definer set search_path = pg_catalog, pg_temp as $$
    select c.channel, c.kind, c.topics, c.paused from earmark_private.set_paused(resume_channel.channel, false) as c;
$$;

comment on function earmark.resume_channel is 'Hands out a paused channel''s messages again.';
grant execute on function earmark.resume_channel to earmark_operator;
