-- What an application would keep to do the same job itself.

create table accounts (
    account_id text collate "C" primary key,
    funded numeric not null,
    spent numeric not null default 0,
    reserved numeric not null default 0 check (reserved >= 0)
) with (fillfactor = 50);

create table orders (
    account_id text collate "C",
    order_id text collate "C",
    symbol text not null,
    quantity numeric not null,
    limit_price numeric not null,
    filled_quantity numeric not null default 0,
    reserved numeric not null,
    state text not null,
    venue_order_id text,
    version integer not null default 1,
    placed_at timestamptz not null default now(),
    primary key (account_id, order_id)
) with (fillfactor = 90);

create table fills (
    account_id text collate "C",
    order_id text collate "C",
    fill_id text collate "C",
    quantity numeric not null,
    price numeric not null,
    executed_at timestamptz not null,
    primary key (account_id, order_id, fill_id)
);

-- The order's history, and where cash moved, the ledger.
create table steps (
    account_id text collate "C",
    order_id text collate "C",
    version integer,
    event text not null,
    reserved_change numeric not null,
    spent_change numeric not null,
    received_at timestamptz not null default now(),
    primary key (account_id, order_id, version)
);

create table positions (
    account_id text collate "C",
    symbol text collate "C",
    quantity numeric not null,
    cost numeric not null,
    primary key (account_id, symbol)
) with (fillfactor = 50);

create table outbox (
    account_id text collate "C",
    order_id text collate "C",
    payload jsonb not null,
    deliver_at timestamptz not null default now(),
    primary key (account_id, order_id)
);

create index outbox_to_deliver on outbox (deliver_at);
