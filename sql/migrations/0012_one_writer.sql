-- The values that pass from loading to deciding to writing, and the indexes that keep an order's long story cheap.

alter table earmark_private.orders add column totals_moved_by numeric;

comment on column earmark_private.orders.totals_moved_by is
'Added to the booked_quantity of each of its totals. A correction that is later than all of them changes only this.';

alter table earmark_private.orders rename column vouched_quantity to accepted_quantity;
alter table earmark_private.reports rename column vouched_time to time_accepted;
alter table earmark_private.reports rename column vouched_price to price_accepted;
alter table earmark_private.reports rename column stray to unmatched;

comment on column earmark_private.reports.unmatched is
'It named an order or a request that did not exist, and is not taken for a report on one that is made later.';

drop index earmark_private.reports_held;
create index reports_held on earmark_private.reports (order_id, account_id, objection, kind, report_id, variant)
where objection is not null;

create index reports_in_time on earmark_private.reports (account_id, order_id, kind, venue_time)
where kind = any('{status,correction,amended}') and venue_time is not null;

create index statuses_by_wait on earmark_private.reports (account_id, order_id, least(venue_time, received_at))
where kind = 'status' and least(venue_time, received_at) is not null;

-- An applied correction is found by its fill, and any other by the name that it gives.
create index corrections_by_target on earmark_private.reports (
    account_id, order_id, coalesce(corrected_fill_id, corrects), report_id
) where corrects is not null;

-- A fill that a step books or changes. `trades` is as with_shares takes it.
alter type earmark_private.cause add attribute traded_at timestamptz, add attribute trades integer;

create type earmark_private.request as (
    call text collate "C",
    direct_call text collate "C",
    account_id text collate "C",
    order_id text collate "C",
    expected_version integer,
    outcome text,
    refusal text,
    report earmark_private.reports,
    amendment earmark_private.amendments,
    terms earmark_private.orders
);

comment on type earmark_private.request is
'A call on one order, with its arguments checked, or a deadline that is due. One with an outcome is answered already. '
'In a batch, a call on anything else has only its account_id, and its function''s name as direct_call.';

create type earmark_private.decision as (
    outcome text,
    refusal text,
    amend_id text collate "C",
    corrected_at timestamptz,
    after earmark_private.orders,
    cause earmark_private.cause,
    reports earmark_private.reports array,
    amendment earmark_private.amendments
);

comment on type earmark_private.decision is
'What the rules make of a request. after is the order with the new fact in its summary, or null if it takes no step. '
'amend_id names an amendment that is asked for or answered, and corrected_at the earliest correction that is applied.';

create type earmark_private.command as (
    account_id text collate "C",
    order_id text collate "C",
    kind text collate "C",
    request text collate "C",
    venue text collate "C",
    deliver_at timestamptz,
    leased_until timestamptz
);

comment on type earmark_private.command is 'An order''s message to its venue: a submit, an amend or a cancel.';

create type earmark_private.deadline as (
    account_id text collate "C", order_id text collate "C", kind text collate "C", since timestamptz
);

create type earmark_private.order_event as (
    account_id text collate "C", order_id text collate "C", topic text, details jsonb
);

create type earmark_private.changes as (
    short_account_id text collate "C",
    accounts earmark_private.accounts array,
    positions earmark_private.positions array,
    checkpoints earmark_private.cost_checkpoints array,
    new_orders earmark_private.orders array,
    orders earmark_private.orders array,
    reopened earmark_private.orders array,
    steps earmark_private.steps array,
    new_reports earmark_private.reports array,
    reports earmark_private.reports array,
    amendments earmark_private.amendments array,
    answered earmark_private.command array,
    sent earmark_private.command array,
    rescheduled earmark_private.command array,
    ended_deadlines earmark_private.deadline array,
    deadlines earmark_private.deadline array,
    events earmark_private.order_event array
);

comment on type earmark_private.changes is
'All that one or more decisions write, with each row once. short_account_id names an account that was or is short.';

drop type earmark_private.chore;

create type earmark_private.batch_request as (caller name, wait boolean, calls jsonb);

comment on table earmark_private.accounts is
'An account''s cash. Every writer of the account''s data locks this row first.';
comment on table earmark_private.transfers is
'Cash and shares that moved in or out without an order. Append-only; a row that moves cash is a ledger entry.';
comment on table earmark_private.positions is
'What an account holds of a symbol. While stale_from is set, cost and realized_pnl wait for a replay of the trades.';
comment on table earmark_private.cost_checkpoints is
'A position''s quantity, cost and profit before a time, every 100 trades, so that a replay can start there.';
comment on table earmark_private.orders is
'What was asked, a summary of the facts that is the same in any order of arrival, and the state that follows.';
comment on table earmark_private.amendments is 'Each amendment that a client asked for, with its ref.';
comment on table earmark_private.reports is
'Each report of a venue, once, and whether it is applied. Reports that share an id and differ in content are variants.';
comment on table earmark_private.steps is
'A row for each version of an order. Append-only; it is the timeline and, where cash moved, a ledger entry.';
comment on table earmark_private.deadlines is
'The orders that wait for a time: to have their cancel asked for, or for the late-fill window to pass.';
