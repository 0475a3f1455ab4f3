-- Instruments, calendars, and any number of paper venues.

create table earmark_private.instruments (
    symbol text collate "C" primary key,
    calendar text collate "C",
    currency text collate "C",
    tick_size numeric,
    lot_size numeric
);

create index instruments_by_calendar on earmark_private.instruments (calendar);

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

create table earmark_private.live_prices (
    as_of timestamptz not null,
    ordinal bigint generated always as identity,
    is_first boolean not null,
    is_low boolean not null default false,
    symbol text collate "C" not null,
    price numeric not null,
    primary key (symbol, as_of, ordinal)
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 2000, vacuum_truncate = off);

comment on table earmark_private.live_prices is
'Each live price, until the stops and the next_price orders have tried it.';
comment on column earmark_private.live_prices.is_first is
'No other price came before it with the same as_of. A next_price venue tries only such a one.';
comment on column earmark_private.live_prices.is_low is
'It is over a day old, in a session, and below each later one that is: a stop may yet learn that it reached it.';

alter table earmark_private.prices add column stored_at timestamptz;

comment on column earmark_private.prices.stored_at is 'When this as_of first arrived. It tells how far its feed lags.';

alter table earmark_private.closes add column first_price numeric, add column first_price_through bigint;

comment on column earmark_private.closes.first_price is
'The price that this as_of had first, if this close took its place when it already counted.';
comment on column earmark_private.closes.first_price_through is
'The ordinal of the last order that was placed by then. A later one, as in another backtest, never saw first_price.';

alter table earmark_paper.changes add column since timestamptz, add column noted_at timestamptz;

comment on column earmark_paper.changes.since is
'The prices from this time on may reach a row of watches. Null if only the symbol''s present price matters.';
comment on column earmark_paper.changes.noted_at is 'When such prices were stored, or a pass last looked at them.';

alter table earmark_paper.book
add column venue text collate "C",
add column passes_pause boolean not null default false,
add column amount numeric;

update earmark_paper.book set venue = 'paper';
alter table earmark_paper.book alter column venue set not null;

comment on column earmark_paper.book.passes_pause is 'It has a halt''s cancel, which a paused venue answers too.';
comment on column earmark_paper.book.amount is 'The cash that an order by amount may spend.';

create table earmark_paper.watches (
    tried_through timestamptz not null,
    wake_at timestamptz,
    event_at timestamptz,
    awaited_close timestamptz,
    halted_until timestamptz,
    failed_at timestamptz,
    ordinal bigint not null,
    event_rank integer not null default 0,
    next_price boolean not null,
    passes_pause boolean not null default false,
    account_id text collate "C" not null,
    order_id text collate "C" not null,
    venue text collate "C" not null,
    symbol text collate "C" not null,
    side text collate "C",
    reach numeric,
    last_error text,
    primary key (account_id, order_id),
    constraint a_failure_has_its_error check ((failed_at is null) = (last_error is null))
) with (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 2000, vacuum_truncate = off);

create index watches_by_reach on earmark_paper.watches (symbol, side, reach desc, account_id, order_id)
where reach is not null and failed_at is null;
create index watches_by_reach_in_account on earmark_paper.watches (account_id, symbol, side, reach desc, order_id)
where reach is not null and failed_at is null;
create index watches_by_last_try on earmark_paper.watches (account_id, symbol, tried_through)
where reach is not null and failed_at is null;
create index watches_by_time on earmark_paper.watches (wake_at, account_id, order_id)
where wake_at is not null and failed_at is null;
create index watches_by_time_in_account on earmark_paper.watches (account_id, wake_at, order_id)
where wake_at is not null and failed_at is null;
create index watches_by_event on earmark_paper.watches (account_id, event_at, event_rank, ordinal)
where event_at is not null;
create index watches_by_awaited_close on earmark_paper.watches (symbol, awaited_close, account_id, order_id)
where awaited_close is not null and failed_at is null;
create index watches_unsettled on earmark_paper.watches (symbol, tried_through)
where coalesce(event_at, awaited_close, failed_at) is not null;
create index watches_of_children on earmark_paper.watches (symbol, tried_through)
where reach is null and not next_price;
create index watches_at_next_price on earmark_paper.watches (symbol) where next_price;
create index watches_failing on earmark_paper.watches (failed_at, account_id, order_id) where failed_at is not null;

comment on table earmark_paper.watches is
'The orders that must see every price: the stops that Earmark holds back, at any venue, and the live orders of the '
'next_price venues. A row is written only under its account''s lock.';
comment on column earmark_paper.watches.tried_through is 'Only a later price can count for it.';
comment on column earmark_paper.watches.wake_at is 'When it next needs a turn, whatever the price does.';
comment on column earmark_paper.watches.event_at is
'With event_rank and ordinal, its place in the account''s queue of events. -infinity until that is worked out.';
comment on column earmark_paper.watches.awaited_close is
'The missing close that its next event waits behind, or the time that a lagging feed has yet to reach.';
comment on column earmark_paper.watches.halted_until is
'When its submit or amendment left the outbox, if a halt kept it there. infinity while it does.';
comment on column earmark_paper.watches.reach is
'With side, the prices that it waits for, as a limit order would put them. So a stop sale has the side buy.';

create type earmark_paper.event as (at timestamptz, kind text, price numeric);

comment on type earmark_paper.event is 'What happens next to an order on a next_price venue: see event_rank().';

alter type earmark_paper.conditions add attribute has_instruments boolean, add attribute has_actions boolean;

create table earmark_private.calendar_reviews (
    due_at timestamptz not null,
    account_id text collate "C" not null,
    order_id text collate "C" not null
);

-- Not unique: a change to a calendar locks no account, and must not wait for a sweep that is at the same order.
create index calendar_reviews_by_order on earmark_private.calendar_reviews (account_id, order_id);
create index calendar_reviews_due on earmark_private.calendar_reviews (due_at, account_id, order_id);

comment on table earmark_private.calendar_reviews is
'Live orders whose calendar has changed, and whose deadlines the sweep has yet to move.';

alter table earmark_private.instruments add column unsearched_since timestamptz;

create index instruments_to_search on earmark_private.instruments (unsearched_since) where unsearched_since is not null;

comment on column earmark_private.instruments.unsearched_since is
'When it was given another calendar, if the sweep has yet to list its live orders in calendar_reviews.';

create table earmark_private.calendar_changes (
    written_by xid8 not null,
    unseen_from xid8,
    server_started_at timestamptz not null,
    needs_look boolean not null default true,
    calendars text[] not null,
    symbols text[] not null,
    awaited text[]
);

create index calendar_changes_in_order on earmark_private.calendar_changes (written_by);

comment on table earmark_private.calendar_changes is
'Calendars that have changed, and symbols that have another, while a transaction may still go by the old one.';
comment on column earmark_private.calendar_changes.unseen_from is
'The oldest transaction whose orders the change may have missed. It holds only on the server of server_started_at.';
comment on column earmark_private.calendar_changes.awaited is
'The transactions that were open when a sweep first saw the change, and still are. Null before that.';
