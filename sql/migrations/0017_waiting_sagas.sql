-- Sagas that wait, fan out and trade.
--
-- A task is what one message is about: a step, or one item of a step with for_each, which is named "step[index]".
-- Every new attribute is null for a step that only sends a message, so its stored form stays what it was.

create type earmark_private.retry_policy as (first interval, factor float8, longest interval, deliveries integer);

comment on type earmark_private.retry_policy is
'The backoff between a message''s deliveries. Once it has had that many deliveries, it is overdue.';

alter type earmark_private.step
add attribute is_elaborate boolean,  -- has it any of the following?
add attribute sort text,  -- timer, signal or order
add attribute expires boolean,  -- does its timeout turn the saga back?
add attribute sleep interval,
add attribute sleep_until text,
add attribute for_each text,
add attribute max_parallel integer,
add attribute retry earmark_private.retry_policy,
add attribute arguments jsonb,
add attribute requirement text;

alter table earmark_private.saga_definitions add column is_elaborate boolean;

alter table earmark_private.sagas
add column is_elaborate boolean,
add column restored boolean,
add column context jsonb,
add column redacted_at timestamptz;

drop index earmark_private.sagas_finished;
create index sagas_to_redact on earmark_private.sagas (finished_at)
where finished_at is not null and redacted_at is null;

comment on column earmark_private.sagas.is_elaborate is
'True if any of its steps is elaborate. Only then can it have waits, signals, tasks or orders.';
comment on column earmark_private.sagas.restored is
'True if it was live at pause_after_restore. An answer or a signal may be lost, so no timeout turns it back.';
comment on column earmark_private.sagas.progress is
'For each step of the definition: pending (not reached), bad (reached, but its paths cannot be read), sent (under '
'way, or being tried again), succeeded, unknown (delivered, and unanswered when the saga turned back; or it has '
'items that may need undoing), no_effect (failed, not needed or never delivered), undoing (its compensation is '
'under way, or being tried again) or undone.';

alter table earmark_private.messages
add column idempotency_key uuid,
add column item_index integer,
add column fields jsonb,
add column results_before bigint,
add column expires_at timestamptz,
add column retry earmark_private.retry_policy;

comment on column earmark_private.messages.idempotency_key is
'Of a saga''s message. Null in one that was written before there were such keys: its key is its message_id.';
comment on column earmark_private.messages.fields is
'What a saga''s message adds to the usual payload: with, item, index, undoes, and an item''s own result.';
comment on column earmark_private.messages.results_before is
'In an item''s message: its results are in rows of saga_history below this ordinal, so it reads no other item''s.';
comment on column earmark_private.messages.expires_at is
'From then on the step cannot be claimed, and its saga turns back. saga_waits has the same time.';

update earmark_private.messages as m
set
    fields = jsonb_build_object('undoes', (
        select h.message_id
        from earmark_private.saga_history as h
        where h.saga_id = m.key and h.step = m.subject and h.kind = h.step and h.message_id is not null
        order by h.ordinal desc
        limit 1
    ))
where m.owner_kind = 'saga' and m.kind <> m.subject;

alter table earmark_private.saga_history
alter column channel drop not null,
add column idempotency_key uuid,
add column item_index integer,
add column gathers_items boolean;

-- So that one item's troubles are found without reading the history of all the others.
create index saga_history_of_trouble on earmark_private.saga_history (saga_id, step, kind)
where outcome = any('{failed,done_by_hand}');

comment on column earmark_private.saga_history.gathers_items is
'True in the row that holds the results of all a step''s items as one array. It stands for no message.';

create table earmark_private.saga_tasks (
    reached_ordinal bigint not null,
    item_index integer,
    saga_id text collate "C" not null,
    task text collate "C" not null,
    step text collate "C" not null,
    progress text collate "C",
    fields jsonb not null,
    result jsonb,
    primary key (saga_id, task),
    constraint only_an_item_has_progress check ((item_index is null) = (progress is null))
);

create index saga_items_by_progress on earmark_private.saga_tasks (saga_id, step, progress, item_index)
where progress is not null;

comment on table earmark_private.saga_tasks is
'A live saga''s items, each with its progress as in sagas.progress, and its steps that have arguments. fields is '
'what their messages add to the payload.';

create table earmark_private.saga_waits (
    ordinal bigint not null,
    since timestamptz not null,
    due_at timestamptz,
    saga_id text collate "C" not null,
    task text collate "C" not null,
    kind text not null,
    primary key (saga_id, task),
    constraint kind_is_known check (kind = any('{timer,signal,deadline}'))
) with (autovacuum_vacuum_scale_factor = 0.01);

create index saga_waits_by_time on earmark_private.saga_waits (due_at) where due_at is not null;
create index saga_waits_in_order on earmark_private.saga_waits (saga_id, due_at, ordinal);

comment on table earmark_private.saga_waits is
'What sagas wait for, besides answers: a timer, a signal, or the deadline of a message. due_at is null for a signal '
'that has no timeout, or whose timeout has opened its incident, and for a deadline that an order has met.';

create table earmark_private.saga_signals (
    ordinal bigint not null,
    received_at timestamptz not null,
    saga_id text collate "C" not null,
    step text collate "C" not null,
    signal_id text collate "C" not null,
    outcome text not null,
    state text not null,
    result jsonb,
    error text,
    primary key (saga_id, step, signal_id),
    constraint state_is_known check (state = any('{stored,applied,held}'))
);

comment on table earmark_private.saga_signals is
'Each signal, once: stored until its step is reached, and then applied, or held if its step can never take it.';

create table earmark_private.order_steps (
    order_step_id bigint generated always as identity primary key,
    due_at timestamptz,
    settled_at timestamptz,  -- when its order was finished and held nothing
    message_id uuid,
    has_account boolean not null,
    account_id text collate "C" not null,
    order_id text collate "C" not null,
    saga_id text collate "C" not null,
    task text collate "C" not null,
    channel text collate "C" not null,
    answered_quantity numeric,
    constraint open_or_answered check ((message_id is null) <> (answered_quantity is null))
);

create index order_steps_by_time on earmark_private.order_steps (due_at) where due_at is not null;
create index order_steps_by_order on earmark_private.order_steps (account_id, order_id);

comment on table earmark_private.order_steps is
'Ties a saga''s message to its order, and once that is answered keeps the filled quantity that the saga was told. '
'The saga only inserts a row. From then on it is the account''s, so no call on an order has to lock a saga.';

alter table earmark_private.config
add column has_order_steps boolean,
add column saga_retention interval;

alter type earmark_private.outgoing_step
add attribute idempotency_key uuid,
add attribute item_index integer,
add attribute fields jsonb,
add attribute results_before bigint,
add attribute expires_at timestamptz,
add attribute retry earmark_private.retry_policy,
add attribute is_order boolean;

alter type earmark_private.saga_change
add attribute tasks earmark_private.saga_tasks array,  -- new or changed; of two with one name, the later counts
add attribute waits earmark_private.saga_waits array,  -- new or changed; a row in `ended` ends its task's wait
add attribute reached_at timestamptz,  -- when the wait ended that this change catches up with
add attribute failed_undo text,  -- the step whose compensation has just failed
add attribute retried_deliveries integer;  -- how many more deliveries retried_id may have

alter type earmark_private.reply add attribute fenced boolean;

-- Counts that last.

delete from earmark_private.saga_tallies;
alter table earmark_private.saga_tallies add column name text collate "C" not null;
create index saga_tallies_by_name on earmark_private.saga_tallies (name, tally_id);

insert into earmark_private.saga_tallies (name, completed, compensated)
select
    s.name,
    count(*) filter (where s.failure is null) as completed,
    count(*) filter (where s.failure is not null) as compensated
from earmark_private.sagas as s
where s.finished_at is not null
group by s.name;

create table earmark_private.step_tallies (
    tally_id bigint generated always as identity,
    total bigint not null,
    name text collate "C" not null,
    step text collate "C" not null,
    counted text collate "C" not null,
    primary key (name, step, counted, tally_id)
);

comment on table earmark_private.step_tallies is
'How often each step has had a failed_compensation, or an incident of each kind, is the sum of these rows.';

insert into earmark_private.step_tallies (name, step, counted, total)
select
    s.name,
    trouble.step,
    trouble.counted,
    count(*) as total
from (
    select
        h.saga_id,
        h.step,
        'failed_compensation' as counted
    from earmark_private.saga_history as h
    where h.kind <> h.step and h.outcome = 'failed'
    union all
    select
        i.owner_id as saga_id,
        i.subject as step,
        i.kind as counted
    from earmark_private.incidents as i
    where i.owner_kind = 'saga'
) as trouble
inner join earmark_private.sagas as s on trouble.saga_id = s.saga_id
group by s.name, trouble.step, trouble.counted;

-- Forgetting.

create index incidents_to_redact on earmark_private.incidents (owner_id) where owner_kind in ('saga', 'event');

-- In a redacted saga's rows, these are null.
alter table earmark_private.sagas alter column input drop not null;
alter table earmark_private.held_replies alter column result drop not null;

insert into earmark_private.settings (name, type, default_value, minimum, maximum, description)
values ('saga_retention', 'interval', 'never', 0, 1e9, 'How long after its end the sweep redacts a saga.');

-- Room in each page for a second version of each message, so that claim_in_transaction writes no index.
alter table earmark_private.messages set (fillfactor = 45);
