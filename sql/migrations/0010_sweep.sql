-- What the sweep and the claims remember about locks and failures, and the groups in which incidents page.

create type earmark_private.owner as (owner_kind text, owner_id text collate "C");

comment on type earmark_private.owner is 'The unit of locking: an account or a saga. An event''s key has no lock.';

create type earmark_private.due_item as (
    kind text collate "C", owner_kind text, owner_id text collate "C", subject text collate "C"
);

comment on type earmark_private.due_item is
'One piece of the sweep''s work. The subject is an order for the kinds cancel, window and paper, a message for '
'unanswered, and a symbol for cost.';

create type earmark_private.pass as (
    done integer, failed integer, costs integer, more boolean, timed_out boolean, idle boolean, paper_due_at timestamptz
);

comment on type earmark_private.pass is
'What a pass of the sweep has come to. costs counts the stale costs that it stored, and more asks for another pass '
'at once. An idle pass found nothing to do, and gives paper_due_at, so that it need not be looked up again.';

create table earmark_private.deferred_items (
    retry_at timestamptz not null,
    failures integer not null,
    too_slow boolean not null,
    kind text collate "C" not null,
    owner_kind text not null,
    owner_id text collate "C" not null,
    subject text collate "C" not null,
    last_error text not null,
    primary key (owner_id, subject, kind)
);

comment on table earmark_private.deferred_items is
'Due items that the sweep leaves alone until retry_at: any that outlasted statement_timeout, and those that '
'failed and have no row of their own to record it.';

-- Sequences, because setval waits for nobody and outlives a rollback. Both are hints, and safe to lose.
create sequence earmark_private.long_lock_horizon;

comment on sequence earmark_private.long_lock_horizon is
'A transaction id. An older transaction that is still open has outlasted a whole wait, so nobody queues behind it.';

create sequence earmark_private.seeking_slow_item minvalue 0 maxvalue 1;

comment on sequence earmark_private.seeking_slow_item is
'1 from when a set of due items outlasts statement_timeout until the sweep has tried them one by one.';

create table earmark_private.alert_groups (
    alert_group_id bigint generated always as identity primary key,
    paged_incident_id bigint,
    last_joined_at timestamptz not null,
    cause text not null,
    subscribers text[] not null
);

comment on table earmark_private.alert_groups is
'Incidents that share a cause and page as one, through the alert of paged_incident_id. A group is deleted when '
'its last incident has closed.';

alter table earmark_private.incidents add column alert_group_id bigint;

create index incidents_of_alert_group on earmark_private.incidents (alert_group_id, incident_id)
where alert_group_id is not null;
create index incidents_open_in_alert_group on earmark_private.incidents (alert_group_id)
where alert_group_id is not null and resolved_at is null;

comment on table earmark_private.settings is 'Every setting, with its default and its range. configure writes value.';
comment on table earmark_private.config is
'One row that each call reads as its context: the frozen clock, whether anybody subscribes, and typed copies of '
'the settings.';
comment on table earmark_private.channels is 'Where messages go: venues, sagas'' participants and subscribers.';
comment on table earmark_private.messages is
'The outbox. It holds a command, a saga''s step or an event until that is answered or withdrawn.';
comment on table earmark_private.published_events is
'The ids that publish_event has seen within event_id_retention, so that it knows a repeat.';
comment on table earmark_private.incidents is 'What needs, or needed, a person. It is open while resolved_at is null.';
comment on table earmark_private.operator_actions is 'Who did what as an operator, and when. Append-only.';
