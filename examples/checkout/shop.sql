-- The shop's own tables, in the database that has Earmark.
create schema shop;

create table shop.orders (
    order_id text primary key,
    state text not null default 'pending' check (state in ('pending', 'confirmed', 'cancelled'))
);

create table shop.stock (
    sku text primary key,
    units integer not null check (units >= 0)
);
