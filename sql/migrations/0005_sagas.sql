-- General sagas. A step that awaits its answer is a row of the outbox and of nothing else. When its message
-- leaves the outbox, it becomes a row of saga_history.

-- A step with its defaults filled in. The steps of a group share a stage.
create type earmark_private.step as (
    stage integer,
    name text,
    channel text,
    compensation text,
    pivot boolean,
    condition text,
    timeout interval,
    max_attempts integer
);

-- Never changed or deleted, so a saga needs no foreign key to its definition.
create table earmark_private.saga_definitions (
    defined_at timestamptz not null,
    version integer not null,
    pivot integer,  -- its place in `steps`
    name text collate "C" not null,
    step_names text[] not null,
    steps earmark_private.step[] not null,
    source jsonb not null,
    primary key (name, version)
);

create table earmark_private.sagas (
    started_at timestamptz not null,
    finished_at timestamptz,
    definition_version integer not null,
    saga_id text collate "C" primary key,
    name text collate "C" not null,
    business_id text collate "C" not null,
    state text not null,  -- `waiting` is not stored: it is `running` with a message that has met silence
    announced_state text,  -- the last that subscribers were told
    current_step text collate "C",
    progress text[] not null,  -- of each step: see sagas/private/advance.sql
    input jsonb not null,
    results jsonb not null,
    failure jsonb,  -- why it is being compensated
    unique (name, business_id),
    constraint state_is_known check (state in ('running', 'compensating', 'completed', 'compensated')),
    constraint finished_when_it_has_ended check ((finished_at is null) = (state in ('running', 'compensating'))),
    constraint compensated_for_a_reason check ((failure is null) = (state in ('running', 'completed')))
) with (fillfactor = 80, autovacuum_vacuum_scale_factor = 0.01);

create index sagas_live on earmark_private.sagas (started_at) where finished_at is null;
create index sagas_finished on earmark_private.sagas (finished_at) where finished_at is not null;

-- How many sagas have ended is the sum of these rows. A transaction adds to any that nobody else has locked.
create table earmark_private.saga_tallies (
    tally_id bigint generated always as identity primary key,
    completed bigint not null,
    compensated bigint not null
) with (fillfactor = 10, vacuum_truncate = off);

create table earmark_private.saga_history (
    ordinal bigint not null,  -- from the outbox's sequence, so in the order of sending
    sent_at timestamptz not null,
    ended_at timestamptz not null,
    claimed_at timestamptz,
    message_id uuid unique,  -- null if nothing was sent
    attempts integer not null,
    saga_id text collate "C" not null,
    step text collate "C" not null,
    kind text collate "C" not null,  -- the step's name, or its compensation's
    channel text collate "C" not null,
    outcome text not null,
    result jsonb,
    error text,
    primary key (saga_id, ordinal),
    constraint outcome_is_known check (
        outcome in ('succeeded', 'failed', 'unknown', 'withdrawn', 'not_needed', 'done_by_hand')
    )
);

create index saga_history_by_time on earmark_private.saga_history (ended_at);

-- Answers that contradict what is on record.
create table earmark_private.held_replies (
    received_at timestamptz not null,
    digest bigint not null,  -- of the result
    message_id uuid not null,
    saga_id text collate "C" not null,
    outcome text not null,
    result jsonb not null,
    error text,
    primary key (saga_id, message_id, outcome, digest)
);
