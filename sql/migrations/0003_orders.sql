-- Orders, the facts known about them, and the steps that those facts caused.

-- An order is what was asked, a summary of the facts, and what follows from the two. The summary does not
-- depend on the order in which facts arrive, and lets one more fill be booked without reading the others.
-- Of the columns that change only `live` is indexed, so every update but the last stays on its page. Those that
-- change most come last, because the WAL leaves out what an update shares with the start of the old row. With a
-- fill factor of 90 or less, inserts would leave a page before the server prunes it, and leave it half empty.
create table earmark_private.orders (
    placed_at timestamptz not null,
    expires_at timestamptz,
    cancel_due_at timestamptz,  -- when the sweep next asks for a cancel
    cancelled_at timestamptz,  -- the earliest time at which a cancel took effect
    missing_since timestamptz,  -- the time of the earliest total that is above the fills that arrived
    cancel_requests integer not null,
    held_count integer not null,
    adopted boolean not null,
    rejected boolean not null,
    amended boolean not null,
    corrected boolean not null,
    cancel_pending boolean not null,  -- the last request has not been refused
    window_passed boolean not null,  -- since cancelled_at, as the sweep found
    missing_overdue boolean not null,  -- likewise since missing_since
    booked_after_cancel boolean not null,
    booked_beyond_limit boolean not null,

    -- As placed.
    account_id text collate "C" not null,
    order_id text collate "C" not null,
    symbol text collate "C" not null,
    side text not null,
    placed_quantity numeric not null,
    placed_limit numeric,
    time_in_force text not null,
    venue_options jsonb,
    fee_rate numeric not null,
    market_cap numeric,  -- a market buy's price_cap
    budget numeric,  -- null if it was refused here

    -- The terms in force, and those asked for.
    ordered_quantity numeric not null,
    limit_price numeric,
    price_cap numeric,
    loosest_limit numeric,
    amended_ref text collate "C",
    pending_amend_id text collate "C",
    pending_quantity numeric,
    pending_limit numeric,

    -- Its end, and the venue's totals moved by the corrections made since each was given.
    cancel_reason text,
    end_reason text,
    cancel_total numeric,
    cancel_ceiling numeric,  -- what may be booked without exceeding a cancel's total
    status_total numeric,
    excused_quantity numeric,  -- missing fills that an operator gave up on
    vouched_quantity numeric,  -- booked above the total, and accepted by an operator

    venue_order_id text collate "C",
    heard boolean not null,  -- has the venue reported on it?

    -- What follows.
    live boolean not null,
    version integer not null,
    state text not null,
    reserved earmark_private.non_negative not null,
    reserved_quantity earmark_private.non_negative not null,

    -- Its booked fills.
    filled_quantity earmark_private.non_negative not null,
    notional numeric not null,
    spent numeric not null,

    primary key (account_id, order_id)
) with (fillfactor = 95, autovacuum_vacuum_scale_factor = 0.02);

create index orders_live on earmark_private.orders (account_id) where live;

create table earmark_private.amendments (
    account_id text collate "C" not null,
    order_id text collate "C" not null,
    amend_id text collate "C" not null,
    ref text collate "C" not null unique,
    quantity numeric,
    limit_price numeric,
    primary key (account_id, order_id, amend_id)
);

-- Each report of a venue, once. Reports that share an id and differ in content are variants.
create table earmark_private.reports (
    venue_time timestamptz,
    received_at timestamptz not null,
    variant integer not null,
    stray boolean not null,  -- it named nothing that existed, and never lands on what is placed later
    vouched_time boolean not null,  -- an operator has accepted this booked fill as later than the cancel
    vouched_price boolean not null,  -- or as worse than the limit
    account_id text collate "C" not null,
    order_id text collate "C" not null,
    kind text collate "C" not null,
    report_id text collate "C" not null,  -- '' for the kinds that have none
    status text not null,  -- 'applied', 'held' or 'dismissed'
    quantity numeric,
    price numeric,
    fee numeric,
    corrects text collate "C",  -- the fill or correction that a correction names
    venue_order_id text collate "C",
    reason text,
    objection text,  -- while held: the kind of its incident
    objection_detail text,
    corrected_fill_id text collate "C",  -- of an applied correction: the fill at the root of its chain
    symbol text collate "C",  -- this and the next two: a booked fill's figures, as corrected
    booked_price numeric,
    booked_fee numeric,
    booked_quantity numeric,  -- also an applied total, moved by later corrections
    primary key (account_id, order_id, kind, report_id, variant)
);

create index reports_held on earmark_private.reports (order_id, account_id) where objection is not null;
create index reports_by_venue_order_id on earmark_private.reports (venue_order_id)
where venue_order_id is not null;
create index reports_in_execution_order on earmark_private.reports (symbol, account_id, venue_time)
where symbol is not null;

-- Append-only: a row for each version of an order. It is the timeline, and where cash moved, a ledger entry.
-- What is reserved or spent comes out of what is available, so an entry cannot but balance.
create table earmark_private.steps (
    entry_id bigint,
    venue_time timestamptz,
    received_at timestamptz not null,
    version integer not null,
    account_id text collate "C" not null,
    order_id text collate "C" not null,
    event text not null,
    quantity numeric,  -- this and the next two: what the event's sentence mentions
    price numeric,
    detail text,
    reserved_change numeric,  -- this and the next three: null for 0, which most are, because null takes no room
    spent_change numeric,
    filled_quantity numeric,  -- this and the next two: after the step
    reserved_quantity numeric,
    available numeric not null,
    ref text collate "C",  -- the order's, in its first step: the order's row would be indexed again when it ends
    primary key (account_id, order_id, version)
);

create unique index steps_by_ref on earmark_private.steps (ref) where ref is not null;

-- Only the orders that wait for a time have a row, so an idle sweep reads nothing of the history.
create table earmark_private.deadlines (
    since timestamptz not null,  -- a 'cancel' is due then; a 'window' is due late_fill_window later
    failed_at timestamptz,
    failures integer not null default 0,
    account_id text collate "C" not null,
    order_id text collate "C" not null,
    kind text collate "C" not null,
    primary key (account_id, order_id, kind)
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 2000, vacuum_truncate = off);

create index deadlines_due on earmark_private.deadlines (kind, since, account_id, order_id) where failed_at is null;
create index deadlines_failing on earmark_private.deadlines (failed_at) where failed_at is not null;

-- What caused a step.
create type earmark_private.cause as (
    event text, venue_time timestamptz, quantity numeric, price numeric, detail text, ref text
);

-- What applying a fill or a correction would do to one fill.
create type earmark_private.booking as (
    fill earmark_private.reports,  -- as it stands, booked or not
    quantity numeric,
    price numeric,
    fee numeric,
    corrections earmark_private.reports []
);

-- Why a report is held.
create type earmark_private.objection as (kind text, detail text);

create type earmark.violation as (invariant text, account_id text, order_id text, detail text);
