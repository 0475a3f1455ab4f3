-- Corporate actions, what they have done to each account, brokers' statements, and stored rankings.

create table earmark_private.actions (
    effective_at timestamptz not null,
    pay_at timestamptz,
    recorded_at timestamptz not null,
    voided_at timestamptz,
    recorded_version bigint not null,
    voided_version bigint,
    rank integer not null,
    action_id text collate "C" primary key,
    kind text not null check (kind in ('dividend', 'split', 'rename', 'delisting')),
    symbol text collate "C" not null,
    new_symbol text collate "C",
    new_shares numeric,
    old_shares numeric,
    amount numeric,
    venue text collate "C",
    recorded_by text not null,
    voided_by text,
    note text
);

create index actions_by_symbol on earmark_private.actions (symbol, effective_at);
create index reshaping_actions on earmark_private.actions (symbol, effective_at, rank, action_id)
where kind <> 'dividend';
create index actions_by_new_symbol on earmark_private.actions (new_symbol) where new_symbol is not null;
create index actions_by_time on earmark_private.actions (effective_at);
create index actions_by_pay_time on earmark_private.actions (pay_at) where pay_at is not null;
create index actions_by_change on earmark_private.actions (coalesce(voided_version, recorded_version));

comment on table earmark_private.actions is
'Splits, dividends, renames and delistings. A row changes only when it is voided.';
comment on column earmark_private.actions.rank is 'Its kind''s place among the things that happen at one instant.';
comment on column earmark_private.actions.recorded_version is 'The first config.actions_version in which it counts.';

alter table earmark_private.config
add column actions_version bigint not null default 0,
add column actions_changed_at timestamptz,
add column has_statements boolean not null default false;

comment on column earmark_private.config.actions_version is 'Counts the corporate actions recorded and voided.';

alter table earmark_private.accounts
add column currency text collate "C",
add column income numeric not null default 0,
add column actions_version bigint not null default 0,
add column actions_through timestamptz,
add column next_action_at timestamptz;

create index accounts_by_actions_version on earmark_private.accounts (actions_version);
create index accounts_by_next_action on earmark_private.accounts (next_action_at) where next_action_at is not null;

comment on column earmark_private.accounts.actions_version is
'Its stored books follow the corporate actions of this version, up to actions_through.';
comment on column earmark_private.accounts.next_action_at is
'When an action of any symbol next takes effect or is paid.';

alter table earmark_private.positions
add column income numeric not null default 0,
add column receivable numeric not null default 0,
add column replay_before timestamptz,
add column reshaped_at timestamptz;

comment on column earmark_private.positions.replay_before is
'A trade dated before this can change what a corporate action did, so it has the symbol''s history replayed.';
comment on column earmark_private.positions.reshaped_at is
'The last split, rename or delisting. An order placed before it is in other shares than the position.';

create type earmark_private.split as (effective_at timestamptz, new_shares numeric, old_shares numeric);

alter table earmark_private.orders add column splits earmark_private.split array, add column split_excess boolean;

comment on column earmark_private.orders.splits is
'The splits since it was placed, in order. Empty if they have all been voided, and null if there never was one.';
comment on column earmark_private.orders.split_excess is
'True if a split that was recorded late, or voided, took its booked fills past its quantity.';

alter table earmark_private.reports add column acted_by text;

comment on column earmark_private.reports.acted_by is 'The login that reported a correction.';

create type earmark_private.course as (
    symbol text collate "C", splits earmark_private.split array, ended_at timestamptz, renamed boolean, delisted boolean
);

comment on type earmark_private.course is
'What has become of a share between two times. ended_at is the time of its first split, rename or delisting.';

alter table earmark_private.transfers
add column effective_at timestamptz,
add column acted_by text,
drop constraint transfers_kind_check,
drop constraint moves_cash_or_shares,
add constraint is_a_kind_of_transfer check (
    kind in ('opening', 'deposit', 'withdrawal', 'fee', 'income', 'shares', 'shares_out')
),
add constraint moves_cash_or_shares check (
    case kind
        when 'shares' then quantity > 0 and amount is null
        when 'shares_out' then quantity > 0 and coalesce(amount, 0) >= 0
        else amount > 0 and quantity is null
    end
);

update earmark_private.transfers set effective_at = posted_at
where effective_at is null;

alter table earmark_private.transfers alter column effective_at set not null;

create table earmark_private.action_entries (
    entry_id bigint,
    effective_at timestamptz not null,
    posted_at timestamptz not null,
    account_id text collate "C" not null,
    action_id text collate "C" not null,
    kind text not null,
    symbol text collate "C" not null,
    quantity numeric not null,
    cash numeric not null,
    acted_by text not null
);

create index action_entries_by_position on earmark_private.action_entries (account_id, symbol);

comment on table earmark_private.action_entries is
'The shares and cash that corporate actions have moved. Append-only: a late fact or a void adds the difference. '
'A row that moves cash is a ledger entry.';

create type earmark_private.books as (
    account_id text collate "C",
    at timestamptz,
    cash numeric,
    income numeric,
    symbols text array,
    positions earmark_private.positions array,
    checkpoints earmark_private.cost_checkpoints array,
    entries earmark_private.action_entries array
);

comment on type earmark_private.books is
'Some of an account''s positions as the facts up to a time imply them, with what corporate actions moved on the way. '
'cash is the sum of those entries, and income the part of it that dividends paid.';

create table earmark_private.statements (
    as_of timestamptz not null,
    received_at timestamptz not null,
    venue text collate "C" not null,
    statement_id text collate "C" not null,
    account_id text collate "C" not null,
    cash numeric not null,
    positions jsonb not null,
    primary key (venue, account_id, statement_id)
);

create index statements_in_order on earmark_private.statements (venue, account_id, as_of, statement_id);

comment on table earmark_private.statements is
'A broker''s cash and positions at a time: one account''s, or with an empty account_id the whole venue''s.';

create table earmark_private.statement_reviews (
    due_at timestamptz not null,
    review_id bigint generated always as identity primary key,
    venue text collate "C" not null,
    account_id text collate "C" not null
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 2000, vacuum_truncate = off);

create index statement_reviews_due on earmark_private.statement_reviews (due_at);
create index statement_reviews_by_venue on earmark_private.statement_reviews (venue, account_id, due_at);

comment on table earmark_private.statement_reviews is
'The newest statements that the sweep is to compare with the books again. Only a review that saw a row deletes it.';

create table earmark_private.rankings (
    ranked_at timestamptz not null,
    due_at timestamptz,
    renew_every interval,
    venue text collate "C" primary key
);

create index rankings_due on earmark_private.rankings (due_at) where due_at is not null;

comment on table earmark_private.rankings is 'When a venue''s ranks were stored, and when the sweep renews them.';

create table earmark_private.ranks (
    rank bigint not null,
    account_id text collate "C" primary key,
    venue text collate "C" not null,
    equity numeric not null
) with (autovacuum_vacuum_scale_factor = 0.05);

create index ranks_in_order on earmark_private.ranks (venue, rank, account_id);

comment on table earmark_private.ranks is 'A copy of the leaderboard, for the venues in rankings.';

insert into earmark_private.settings (name, type, default_value, minimum, maximum, description)
values (
    'reconcile_tolerance', 'numeric', '0.01', 0, 1e9,
    'How far a broker''s cash may be from the books without being a break.'
);

create type earmark.equity_point as (day date, equity numeric, net_deposits numeric);
