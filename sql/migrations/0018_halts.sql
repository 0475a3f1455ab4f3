-- Halts and limits.

alter table earmark_private.config
add column has_halts boolean not null default false,
add column has_limits boolean not null default false;

create table earmark_private.halts (
    halted_at timestamptz not null,
    lifted_at timestamptz,
    cancel boolean not null,
    halt_id text collate "C" primary key,
    account_id text collate "C",
    venue text collate "C",
    symbol text collate "C",
    note text not null,
    halted_by text not null,
    lift_note text,
    lifted_by text
);

-- With '' for a halt that names no account, so that two probes find all that can cover an order.
create index halts_standing on earmark_private.halts (coalesce(account_id, '')) where lifted_at is null;

comment on table earmark_private.halts is
'Each halt. It stands while lifted_at is null, and covers the orders that match all that it names.';

create table earmark_private.halt_searches (
    due_at timestamptz not null,
    halt_id text collate "C" primary key,
    after_account_id text collate "C" not null
);

create index halt_searches_due on earmark_private.halt_searches (due_at);

comment on table earmark_private.halt_searches is
'For each standing halt that cancels, where and when the sweep goes on looking for its live orders.';

create table earmark_private.halt_cancels (
    due_at timestamptz not null,
    account_id text collate "C" not null,
    order_id text collate "C" not null
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 2000, vacuum_truncate = off);

-- Not unique: a search locks no account, and must not wait for a writer that is listing the same order.
create index halt_cancels_by_order on earmark_private.halt_cancels (account_id, order_id);
create index halt_cancels_due on earmark_private.halt_cancels (due_at, account_id, order_id);

comment on table earmark_private.halt_cancels is 'Live orders under a halt, whose cancel the sweep has yet to ask for.';

create table earmark_private.limits (
    account_id text collate "C" not null,
    name text collate "C" not null,
    value earmark_private.non_negative not null,
    primary key (account_id, name)
);

comment on table earmark_private.limits is 'Each limit that is set. account_id is '''' for a general one.';
