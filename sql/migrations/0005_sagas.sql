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

-- The server parses a table's CHECK again for every statement, and a domain's once a session. An array literal
-- is quicker to parse than an IN list.
create domain earmark_private.saga_state as text
constraint state_is_known check (value = any('{running,compensating,completed,compensated}'));

create table earmark_private.sagas (
    started_at timestamptz not null,
    finished_at timestamptz,
    definition_version integer not null,
    saga_id text collate "C" primary key,
    name text collate "C" not null,
    business_id text collate "C" not null,
    state earmark_private.saga_state not null,  -- never `waiting`: that is `running` with a message that met silence
    announced_state text,  -- the last that subscribers were told
    current_step text collate "C",
    progress text[] not null,  -- of each step: see sagas/private/advance.sql
    input jsonb not null,
    results jsonb not null,
    failure jsonb,  -- why it is being compensated
    unique (name, business_id),
    constraint finished_when_it_has_ended check ((finished_at is null) = (state = any('{running,compensating}'))),
    constraint compensated_for_a_reason check ((failure is null) = (state = any('{running,completed}')))
) with (fillfactor = 80, autovacuum_vacuum_scale_factor = 0.01);

create index sagas_live on earmark_private.sagas (started_at) where finished_at is null;
create index sagas_finished on earmark_private.sagas (finished_at) where finished_at is not null;

-- What a saga does next: see sagas/private/advance.sql.
create type earmark_private.move as (
    saga earmark_private.sagas,  -- as it is afterwards
    reached earmark_private.step array,  -- the steps to send or to undo now, in order
    not_needed text array  -- the names of those among them whose condition does not hold
);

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
        outcome = any('{succeeded,failed,unknown,withdrawn,not_needed,done_by_hand}')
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

-- What a participant is sent. A compensation's has `failure` too.
create type earmark_private.step_payload as (
    saga text, step text, input jsonb, phase text, results jsonb, saga_id text, business_id text
);

-- One of reply_all's replies, with the saga that its message belongs to.
create type earmark_private.reply as (
    message_id uuid, outcome text, result jsonb, error text, saga_id text collate "C"
);
