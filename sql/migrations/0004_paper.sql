-- The paper venue. It knows the engine only through schema earmark, as any adapter does. Its rows belong to
-- their account, and are written only under that account's lock.

create schema earmark_paper;
grant usage on schema earmark_paper to earmark_reader;

insert into earmark_private.settings (name, type, default_value, minimum, maximum, description)
values
('paper_seed', 'integer', '0', 0, 9223372036854775807, 'Where all of the paper venue''s chance comes from.'),
('paper_partial_rate', 'numeric', '0.1', 0, 1, 'The fraction of paper fills that are partial.'),
('paper_duplicate_rate', 'numeric', '0', 0, 1, 'The fraction of paper reports that are sent twice.'),
('paper_reorder_rate', 'numeric', '0', 0, 1, 'The fraction of paper reports that later ones may overtake.'),
('paper_delay', 'interval', '0 seconds', 0, 86400, 'The longest that a paper report is on its way.'),
(
    'paper_fee_rate', 'numeric', '0', 0, 1,
    'The fraction of its value that a paper fill costs in fees. Keep fee_reserve_rate at least as high.'
),
('paper_day_ends_at', 'interval', '24:00', 0, 86400, 'The time of day, in UTC, when paper day orders expire.');

create type earmark_paper.conditions as (
    clock timestamptz, seed bigint, partial_rate numeric, duplicate_rate numeric, reorder_rate numeric,
    delay interval, fee_rate numeric, day_ends_at interval
);

-- An order, from its first message until it has ended here and its last report has arrived.
create table earmark_paper.book (
    wake_at timestamptz,  -- when it next needs a turn, whatever the price does
    failed_at timestamptz,  -- set while its turns fail
    ends_at timestamptz,
    amended_at timestamptz,
    last_arrival_at timestamptz,  -- of the reports that keep their order
    changed_by xid8,  -- while it is open: the transaction of its last turn
    fills integer not null default 0,
    reports integer not null default 0,
    account_id text collate "C" not null,
    order_id text collate "C" not null,
    state text not null default 'unknown' check (state in ('unknown', 'open', 'ended')),
    symbol text collate "C",
    side text collate "C",
    time_in_force text,
    quantity numeric,
    reach numeric,  -- see earmark_paper.reach()
    mail jsonb[] not null default '{}',  -- messages that were claimed and are not answered yet
    answered_ref text,
    last_error text,
    primary key (account_id, order_id),
    constraint a_failure_has_its_error check ((failed_at is null) = (last_error is null))
) with (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 2000, vacuum_truncate = off);

-- Each way to find work has an index for the whole venue and one for an account. Their keys end in the
-- caller's ids, so that a bounded pass takes the same orders in every run. The two kinds say "not failing" in
-- different words, so that a plan made while the book was empty cannot take one for the other.
create index book_by_reach on earmark_paper.book (symbol, side, reach desc, account_id, order_id)
where state = 'open' and failed_at is null;
create index book_by_reach_in_account on earmark_paper.book (account_id, symbol, side, reach desc, order_id)
where state = 'open' and last_error is null;
create index book_by_time on earmark_paper.book (wake_at, account_id, order_id)
where wake_at is not null and failed_at is null;
create index book_by_time_in_account on earmark_paper.book (account_id, wake_at, order_id)
where wake_at is not null and last_error is null;
create index book_by_change on earmark_paper.book (changed_by) where changed_by is not null;
create index book_failing on earmark_paper.book (failed_at, account_id, order_id) where failed_at is not null;

-- Reports on their way to the engine.
create table earmark_paper.wire (
    arrives_at timestamptz not null,
    venue_time timestamptz,
    number integer not null,
    lane integer not null,  -- among those that arrive together: 0 in order, 1 overtaken, 2 a copy
    account_id text collate "C" not null,
    order_id text collate "C" not null,
    kind text not null,
    report_id text,
    quantity numeric,
    price numeric,
    fee numeric,
    reason text,
    primary key (account_id, order_id, number, lane)
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 2000, vacuum_truncate = off);

-- What a pass found when it last took note: in snapshot `seen`, a price reached an order in `symbols` alone.
-- It only saves work, and a pass that cannot trust it looks at every symbol.
create table earmark_paper.last_look (
    server_started_at timestamptz,  -- a restored copy counts its transactions anew
    clock timestamptz,
    looked_by xid8,
    seen pg_snapshot,
    price_ages text,  -- the settings that say how long a price is fresh
    symbols text[],
    only_row boolean primary key default true check (only_row)
) with (fillfactor = 10);

insert into earmark_paper.last_look default values;

create type earmark_paper.turn as (account_id text collate "C", order_id text collate "C");
