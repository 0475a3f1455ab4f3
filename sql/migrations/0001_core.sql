-- What orders and sagas share: roles, settings, the outbox and incidents.
--
-- Ids are collated "C" throughout: they compare exactly, and no locale upgrade can reorder an index.

-- Roles belong to the cluster, so another database may have made them, or be making them now.
do $$
declare
    role_name text;
begin
    foreach role_name in array array[
        'earmark_reader', 'earmark_client', 'earmark_cashier', 'earmark_feed', 'earmark_venue',
        'earmark_worker', 'earmark_operator'
    ] loop
        continue when to_regrole(role_name) is not null;
        begin
            execute format('create role %I nologin', role_name);
        exception when duplicate_object or unique_violation then
            null;
        end;
    end loop;
end;
$$;

do $$
declare
    membership record;
begin
    for membership in
        select *
        from (
            values
            ('earmark_reader', 'earmark_client'), ('earmark_reader', 'earmark_cashier'),
            ('earmark_reader', 'earmark_venue'), ('earmark_client', 'earmark_operator'),
            ('earmark_cashier', 'earmark_operator'), ('earmark_feed', 'earmark_operator'),
            ('earmark_venue', 'earmark_operator'), ('earmark_worker', 'earmark_operator')
        ) as wanted (granted, grantee)
    loop
        continue when pg_has_role(membership.grantee, membership.granted, 'member');
        begin
            execute format('grant %I to %I', membership.granted, membership.grantee);
        exception when unique_violation then
            null;
        end;
    end loop;
end;
$$;

-- batch() and the claims run as their caller, so that the server checks each role, and they reach their
-- helpers by name. No role is granted a table.
grant usage on schema earmark, earmark_private to earmark_reader, earmark_feed, earmark_worker;

create table earmark_private.settings (
    name text collate "C" primary key,
    type text not null check (type in ('interval', 'numeric', 'integer', 'boolean')),
    default_value text not null,
    value text,  -- null: the default
    minimum numeric,  -- in seconds, for an interval
    maximum numeric,
    description text not null
);

insert into earmark_private.settings (name, type, default_value, minimum, maximum, description)
values
(
    'late_fill_window', 'interval', '30 seconds', 0, 1e9,
    'How long after a cancel took effect its reservation waits for late fills.'
),
('live_price_max_age', 'interval', '5 minutes', 0, 1e9, 'How long a live price stays fresh.'),
('end_of_day_price_max_age', 'interval', '5 days', 0, 1e9, 'How long a closing price stays fresh.'),
(
    'market_order_deadline', 'interval', '15 minutes', 0, 1e9,
    'How long a new market order may stay open before the sweep asks for its cancel.'
),
(
    'market_buy_margin', 'numeric', '0.05', 0, 100,
    'The fraction above the price that a new market buy reserves.'
),
('fee_reserve_rate', 'numeric', '0', 0, 100, 'The fraction of its cost that a new buy reserves for fees.'),
('failures_before_incident', 'integer', '3', 1, 1e6, 'How many failures in a row open an incident.'),
(
    'unanswered_incident_after', 'interval', '5 minutes', 0, 1e9,
    'How long a new message to a venue, or a delivered event, may go unanswered before an incident opens.'
),
(
    'event_id_retention', 'interval', '30 days', 0, 1e9,
    'How long publish_event remembers an event_id, to know a repeat.'
),
('allow_set_clock', 'boolean', 'off', null, null, 'Whether set_clock may freeze the clock.');

-- One row, so that a call reads all that it needs to know of the installation at once. The columns named
-- for settings are their typed copies, written by refresh_config().
create table earmark_private.config (
    clock timestamptz,  -- set while the clock is frozen
    subscribed boolean not null default false,  -- is there a subscriber channel?
    subscribed_to_orders boolean not null default false,  -- and one that wants an `order.` topic?
    subscribed_to_sagas boolean not null default false,  -- or a `saga.` topic?
    late_fill_window interval,
    live_price_max_age interval,
    end_of_day_price_max_age interval,
    market_order_deadline interval,
    market_buy_margin numeric,
    fee_reserve_rate numeric,
    failures_before_incident integer,
    unanswered_incident_after interval,
    allow_set_clock boolean,
    only_row boolean primary key default true check (only_row)
) with (fillfactor = 10);

insert into earmark_private.config default values;

create table earmark_private.channels (
    channel text collate "C" primary key,
    kind text not null check (kind in ('venue', 'participant', 'subscriber')),
    topics text[],
    paused boolean not null default false
);

insert into earmark_private.channels (channel, kind) values ('paper', 'venue');

-- The outbox holds only what is unanswered, so it stays small, and is vacuumed by count, not by fraction.
create table earmark_private.messages (
    message_id uuid not null default gen_random_uuid(),
    ordinal bigint generated always as identity,  -- breaks ties in the order of delivery
    created_at timestamptz not null,
    deliver_at timestamptz,  -- null while it waits behind another message
    answer_due_at timestamptz,  -- null while it waits, and once it is overdue
    claimed_at timestamptz,
    not_before timestamptz,  -- an event's earliest delivery, if it was put off
    attempt integer not null default 0,
    overdue boolean not null default false,  -- has it an incident to close?
    owner_kind text not null,  -- what `key` names: an 'account', a 'saga', or the key of an 'event'
    key text collate "C" not null,
    channel text collate "C" not null,
    subject text collate "C" not null,  -- what it is about within the owner: an order, a step, an event
    kind text collate "C" not null,
    payload jsonb,  -- null for an order's: see the view `commands`
    last_error text,
    primary key (key, subject, kind, channel)
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 2000, vacuum_truncate = off);

create unique index messages_by_id on earmark_private.messages (message_id);
create index messages_to_deliver on earmark_private.messages (channel, deliver_at, ordinal)
where deliver_at is not null;
create index messages_awaiting_answer on earmark_private.messages (answer_due_at)
where answer_due_at is not null;

create index events_in_order on earmark_private.messages (key, channel, ordinal) where owner_kind = 'event';
create index events_awake on earmark_private.messages (key, channel, ordinal)
where owner_kind = 'event' and deliver_at is not null;

-- What publish_event needs to know a repeat after the event has left the outbox.
create table earmark_private.published_events (
    published_at timestamptz not null,
    key text collate "C" not null,
    topic text collate "C" not null,
    event_id text collate "C" not null,
    digest bigint not null,  -- of the payload
    primary key (key, topic, event_id)
);

create index published_events_by_age on earmark_private.published_events (published_at);

create type earmark.message as (message_id uuid, key text, kind text, payload jsonb, attempt integer);

create table earmark_private.incidents (
    incident_id bigint generated always as identity unique,
    opened_at timestamptz not null,
    resolved_at timestamptz,
    owner_kind text not null,
    owner_id text collate "C" not null,
    subject text collate "C" not null,  -- an order or a step; '' for the owner itself
    kind text collate "C" not null,
    about text collate "C" not null,  -- tells a subject's incidents of one kind apart, or ''
    detail text not null,
    resolution text,
    resolved_by text,
    note text,
    primary key (incident_id, owner_id),
    constraint resolved_with_a_resolution check ((resolved_at is null) = (resolution is null))
);

create unique index incidents_open on earmark_private.incidents (owner_id, subject, kind, about, owner_kind)
where resolved_at is null;

create table earmark_private.operator_actions (
    action_id bigint generated always as identity primary key,
    acted_at timestamptz not null,
    acted_by text not null,
    action text not null,
    target text,
    note text
);

create type earmark.batch_result as (ordinal integer, outcome text, detail text);
create type earmark.sweep_result as (done integer, failed integer, next_due_at timestamptz);
create type earmark.sweep_job as (job_name text, schedule text, command text, database text);

-- A piece of due work, as the sweep passes it from finding to doing.
create type earmark_private.chore as (
    kind text, owner_kind text, owner_id text collate "C", subject text collate "C"
);
