-- Instruments, calendars, and any number of paper venues.

create table earmark_private.instruments (
    symbol text collate "C" primary key,
    calendar text collate "C",
    currency text collate "C",
    tick_size numeric,
    lot_size numeric
);

comment on table earmark_private.instruments is 'How a symbol trades. What is null, or has no row, is not checked.';

create table earmark_private.sessions (
    opens_at timestamptz not null,
    closes_at timestamptz not null,
    day date not null,
    calendar text collate "C" not null,
    primary key (calendar, closes_at),
    constraint opens_before_it_closes check (opens_at < closes_at)
);

comment on table earmark_private.sessions is
'When a calendar''s market is open. Its sessions do not overlap, and come in the order of their days.';

alter table earmark_private.channels
add column fills_at text constraint is_a_way_to_fill check (fills_at in ('last_price', 'next_price'));

comment on column earmark_private.channels.fills_at is 'Set exactly on the paper venues.';

update earmark_private.channels set fills_at = 'last_price'
where channel = 'paper';

create index paper_venues on earmark_private.channels (channel) where fills_at is not null;

alter table earmark_private.config
add column has_instruments boolean,
add column has_next_price boolean;

update earmark_private.config set has_instruments = false, has_next_price = false;

comment on column earmark_private.config.has_instruments is 'Until the first is set, no order looks for one.';
comment on column earmark_private.config.has_next_price is 'Has a next_price venue ever been made?';
