create or replace function earmark_private.load_channel(argument text, channel text)
returns earmark_private.channels language plpgsql stable as $$
#variable_conflict use_variable
declare
    found_channel earmark_private.channels;
begin
    select * into found_channel from earmark_private.channels as c where c.channel = channel collate "C";
    if not found then
        perform earmark_private.not_found(
            argument, channel, 'earmark.channels lists the channels, and earmark.create_channel makes one.'
        );
    end if;
    return found_channel;
end;
$$;

create or replace function earmark_private.lock_channels(exclusive boolean)
returns void language sql as $$
    -- Keeps a channel from being dropped under a new user of it. A row lock shared by many would make multixacts, so
    -- the lock is advisory.
    select case
        when exclusive then pg_advisory_xact_lock(hashtext('earmark'), hashtext('channels'))
        else pg_advisory_xact_lock_shared(hashtext('earmark'), hashtext('channels'))
    end;
$$;

create or replace function earmark_private.is_wanted(prefix text)
returns boolean language sql stable as $$
    -- Does a subscriber want any topic that begins like this?
    select exists (
        select from earmark_private.channels as c, unnest(c.topics) as t
        where t ^@ prefix or earmark_private.topic_matches(t, prefix)
    );
$$;

create or replace function earmark_private.note_channels()
returns void language sql as $$
    update earmark_private.config
    set
        subscribed = exists (select from earmark_private.channels as c where c.kind = 'subscriber'),
        subscribed_to_orders = earmark_private.is_wanted('order.'),
        subscribed_to_sagas = earmark_private.is_wanted('saga.'),
        has_channel_roles = exists (select from earmark_private.channels as c where c.role is not null)
    where only_row;
$$;

create or replace function earmark_private.set_paused(channel text, paused boolean)
returns void language plpgsql as $$
#variable_conflict use_variable
begin
    perform earmark_private.load_channel('channel', channel);
    perform earmark_private.record_action(case when paused then 'pause_channel' else 'resume_channel' end, channel);
    update earmark_private.channels as c set paused = paused where c.channel = channel collate "C";
end;
$$;
