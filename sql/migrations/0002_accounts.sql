-- Accounts, what moves in and out of them, their positions, and prices.

-- A domain, because a table's CHECK is parsed again for every statement, and a domain's only once.
create domain earmark_private.non_negative as numeric constraint holds_and_fills_are_never_negative check (value >= 0);

-- The row that every writer of an account's data locks first. Nothing indexed ever changes, and the
-- pages are left half empty, so updates stay on their page.
create table earmark_private.accounts (
    account_id text collate "C" primary key,
    venue text collate "C" not null,
    funded numeric not null default 0,
    spent numeric not null default 0,
    reserved earmark_private.non_negative not null default 0,
    entries bigint not null default 0,  -- the number of its last ledger entry
    filled_orders bigint not null default 0,  -- this and the next two spare the metrics a scan of the history
    cancelled_orders bigint not null default 0,
    rejected_orders bigint not null default 0
) with (fillfactor = 50, autovacuum_vacuum_scale_factor = 0.02);

-- Append-only. A row that moves cash is a ledger entry; the ledger view shows its two sides.
create table earmark_private.transfers (
    entry_id bigint,
    posted_at timestamptz not null,
    acquired_at timestamptz,
    account_id text collate "C" not null references earmark_private.accounts,
    transfer_id text collate "C" not null,  -- '' for the opening cash, so that no caller's id meets it
    kind text not null check (kind in ('opening', 'deposit', 'withdrawal', 'fee', 'shares')),
    amount numeric,
    symbol text collate "C",
    quantity numeric,
    price numeric,
    reason text,
    primary key (account_id, transfer_id),
    constraint moves_cash_or_shares check (
        case kind when 'shares' then quantity > 0 and amount is null else amount > 0 and quantity is null end
    )
);

create index transfers_of_shares on earmark_private.transfers (symbol, account_id, acquired_at)
where symbol is not null;

-- A trade that arrives in execution order moves cost and realized_pnl along. Any other only sets
-- stale_from: readers replay the trades from the checkpoint before it, until the sweep stores the result.
create table earmark_private.positions (
    account_id text collate "C" not null,
    symbol text collate "C" not null,
    reserved_quantity earmark_private.non_negative not null default 0,
    realized_pnl numeric not null default 0,
    quantity numeric not null default 0,
    cost numeric not null default 0,
    last_traded_at timestamptz,
    trades bigint not null default 0,
    stale_from timestamptz,
    primary key (account_id, symbol)
) with (fillfactor = 50, autovacuum_vacuum_scale_factor = 0.02);

create index positions_stale on earmark_private.positions (stale_from) where stale_from is not null;

create type earmark_private.basis as (quantity numeric, cost numeric, realized_pnl numeric);

-- A position's basis after every trade executed before `traded_before`.
create table earmark_private.cost_checkpoints (
    traded_before timestamptz not null,
    account_id text collate "C" not null,
    symbol text collate "C" not null,
    basis earmark_private.basis not null,
    primary key (account_id, symbol, traded_before)
);

create table earmark_private.prices (
    as_of timestamptz not null,
    valid_until timestamptz,  -- null: by the maximum age of its kind
    changed_by xid8 not null,  -- the transaction that wrote it, so that a reader can find what is new to a snapshot
    symbol text collate "C" not null,
    kind text not null check (kind in ('live', 'end_of_day')),
    price numeric not null,
    previous_close numeric,
    replaced_close numeric,  -- the close of an earlier day that this one replaced
    primary key (symbol, kind)
) with (fillfactor = 50);

create index prices_by_change on earmark_private.prices (changed_by);
