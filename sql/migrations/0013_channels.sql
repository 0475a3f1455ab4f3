-- What a channel's venue can do, who may serve a channel, and the channels on which a saga's step is an order.

alter table earmark_private.channels
add column supports text[],
add column role text,
drop constraint channels_kind_check,
add constraint known_kind check (kind in ('venue', 'participant', 'subscriber', 'orders'));

comment on column earmark_private.channels.role is
'By name, which a dump keeps. While no role has this name, only operators may serve the channel.';

alter table earmark_private.config add column has_channel_roles boolean not null default false;
