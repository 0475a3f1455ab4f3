-- The payments service's table, in a database of its own that has only the inbox.
create table payments (
    order_id text primary key,
    amount numeric not null,
    state text not null default 'authorised' check (state in ('authorised', 'voided'))
);
