-- A step's result is stored once, in saga_history. A saga numbers its results as they come, and a message
-- notes how many there were when it was written, so each delivery has the same payload. Messages that are
-- in the outbox now keep the payloads that they have.

drop type earmark_private.move, earmark_private.step_payload;

alter table earmark_private.sagas
add column result_count integer not null default 0,
add column result_bytes integer not null default 0;
alter table earmark_private.saga_history add column result_number integer;
alter table earmark_private.messages add column result_count integer;

-- A saga that has ended sends no more messages, so its results need no numbers.
update earmark_private.saga_history as h
set result_number = numbered.result_number
from (
    select
        kept.saga_id,
        kept.ordinal,
        row_number() over (partition by kept.saga_id order by kept.ordinal) as result_number
    from earmark_private.sagas as s
    inner join earmark_private.saga_history as kept on s.saga_id = kept.saga_id
    where
        s.finished_at is null and s.results ? kept.step
        and kept.kind = kept.step and kept.outcome in ('succeeded', 'done_by_hand')
) as numbered
where h.saga_id = numbered.saga_id and h.ordinal = numbered.ordinal;

update earmark_private.sagas as s
set
    result_count = (select count(*) from jsonb_object_keys(s.results)),
    result_bytes = pg_column_size(jsonb_build_array(s.results))
where s.finished_at is null;

-- The state follows from finished_at and failure. Two CHECKs held it to that, and go with it.
alter table earmark_private.sagas drop column results, drop column state;
drop domain earmark_private.saga_state;

-- A message that a saga is about to send.
create type earmark_private.outgoing_step as (
    message_id uuid,
    ordinal bigint,
    saga_id text,
    step text,
    kind text,
    channel text,
    result_count integer,
    deliver_at timestamptz,
    answer_due_at timestamptz
);

-- An incident of a saga: to be opened, or to be closed if it has no detail.
create type earmark_private.saga_incident as (step text, kind text, about text, detail text);

-- All that follows from one decision about one saga. write_sagas stores a set of these.
create type earmark_private.saga_change as (
    saga earmark_private.sagas,  -- as it is afterwards
    saga_write text,  -- 'insert' or 'update'; null if its row stays as it is
    ended earmark_private.saga_history array,  -- new rows of the history, whose messages leave the outbox
    sent earmark_private.outgoing_step array,
    incidents earmark_private.saga_incident array,
    answered_late earmark_private.saga_history,  -- replaces the history's row
    held earmark_private.held_replies,
    informed_id uuid,  -- an open message whose payload gains the results that have come since
    retried_id uuid,  -- an open message to deliver again at once,
    retried_timeout interval,  -- with this time to answer
    outcome text  -- of a reply: applied, duplicate or held
);

comment on table earmark_private.saga_definitions is
'Each version of each saga''s steps. A row is never changed or deleted.';
comment on table earmark_private.sagas is
'A row for each saga, live or ended, and the lock for all that belongs to it. Its open steps are in messages, and '
'its past ones, with their results, in saga_history.';
comment on column earmark_private.sagas.progress is
'For each step of the definition: pending (not reached), sent (under way, or being tried again), succeeded, '
'unknown (delivered, and unanswered when the saga turned back), no_effect (failed, not needed or never '
'delivered), undoing (its compensation is under way, or being tried again) or undone.';
comment on column earmark_private.sagas.failure is 'Why it has turned back. Null if it has not.';
comment on column earmark_private.sagas.result_count is 'The highest result_number in its history.';
comment on column earmark_private.sagas.result_bytes is 'The size of those results, which must fit one payload.';
comment on table earmark_private.saga_history is
'Each message of a saga that has left the outbox, with its answer, and each step that ended without a message.';
comment on column earmark_private.saga_history.result_number is
'Counts the results that the saga has taken, in the order of their arrival. Null if it took none from this row.';
comment on column earmark_private.messages.result_count is
'In a saga''s message: its payload has the results up to this result_number. See the view deliveries.';
comment on table earmark_private.saga_tallies is
'How many sagas have ended is the sum of these rows. A transaction adds to any that nobody else has locked.';
comment on table earmark_private.held_replies is 'Answers that contradict saga_history, and were not applied.';
